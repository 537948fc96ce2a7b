# Each test builds the project in consumer/, which gets cohort in one of the ways that a user would.
find_package(Python3 3.9 REQUIRED)

function(add_package_test folder way language)
  cohort_add_test(${folder}/${way}/${language} ${folder} "${CMAKE_COMMAND}" -DWAY=${way} -DLANGUAGE=${language}
    "-DCOHORT=${PROJECT_SOURCE_DIR}" -DVERSION=${PROJECT_VERSION} "-DPYTHON=${Python3_EXECUTABLE}"
    "-DWORK=${CMAKE_CURRENT_BINARY_DIR}/${way}_${language}" "-DGENERATOR=${CMAKE_GENERATOR}"
    "-DCXX=${CMAKE_CXX_COMPILER}" "-DNVCC=${CUDAToolkit_NVCC_EXECUTABLE}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/consume.cmake")
endfunction()

add_package_test(package find_package CUDA)
add_package_test(package find_package CXX)
add_package_test(package add_subdirectory CXX)
add_package_test(package FetchContent CUDA)

# pip downloads its build backend, so these run with the other tests that download.
if(COHORT_CLANG)
  add_package_test(toolchains pip_git CXX)
  add_package_test(toolchains pip_wheel CUDA)
endif()
