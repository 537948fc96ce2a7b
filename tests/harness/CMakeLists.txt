# Tests that compile and run nothing: headers alone, the manual's snippets, refusals and generated code.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
find_program(NVDISASM nvdisasm HINTS "${CUDAToolkit_BIN_DIR}" REQUIRED)

set(toolchain "${PROJECT_BINARY_DIR}/toolchain.json")
set(cccl_includes $<TARGET_PROPERTY:libcudacxx::libcudacxx,INTERFACE_INCLUDE_DIRECTORIES>)
set(catch_includes $<TARGET_PROPERTY:Catch2::Catch2,INTERFACE_INCLUDE_DIRECTORIES>)
set(prelude "${CMAKE_CURRENT_BINARY_DIR}/prelude.hpp")
file(CONFIGURE OUTPUT "${prelude}" CONTENT "#include <support/sim_prelude.hpp>\n")

# What the scripts need to know of this build. Each value is a CMake list.
file(GENERATE OUTPUT "${toolchain}" CONTENT "{
  \"cxx\": \"${CMAKE_CXX_COMPILER};${cxx_warnings}\",
  \"nvcc\": \"${CUDAToolkit_NVCC_EXECUTABLE};${nvcc_warnings}\",
  \"nvdisasm\": \"${NVDISASM}\",
  \"cuda_root\": \"${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}\",
  \"includes\": \"${cohort_INCLUDE_DIR};${PROJECT_SOURCE_DIR}/tests\",
  \"cccl_includes\": \"${cccl_includes}\",
  \"system_includes\": \"${CUDAToolkit_INCLUDE_DIRS};${catch_includes}\",
  \"prelude\": \"${prelude}\"
}
")

set(run "${Python3_EXECUTABLE}" -B)
add_custom_command(OUTPUT "${prelude}.gch" DEPENDS "${toolchain}" toolchain.py DEPFILE "${prelude}.d"
  COMMAND ${run} "${CMAKE_CURRENT_SOURCE_DIR}/precompile.py" "${toolchain}" VERBATIM)
add_custom_target(harness ALL DEPENDS "${prelude}.gch")

# add_checks(SCRIPT FILE...): for each file, a test with the cheapest compiler that takes it and one with nvcc.
function(add_checks script)
  foreach(file IN LISTS ARGN)
    string(REGEX REPLACE "^(include/cohort|tests/[a-z]+|docs)/" "" name ${file})
    set(command ${run} "${CMAKE_CURRENT_SOURCE_DIR}/${script}.py" "${toolchain}" "${PROJECT_SOURCE_DIR}/${file}")
    cohort_add_test(${script}/${name} compile ${command})
    if(NOT script STREQUAL codegen AND NOT name STREQUAL sim.hpp)
      cohort_add_test(nvcc/${script}/${name} nvcc ${command} --nvcc)
    endif()
  endforeach()
endfunction()

set(root "${PROJECT_SOURCE_DIR}")
file(GLOB headers CONFIGURE_DEPENDS RELATIVE "${root}" "${root}/include/cohort/*.*")
file(GLOB pages CONFIGURE_DEPENDS RELATIVE "${root}" "${root}/README*.md" "${root}/docs/*.md" "${root}/docs/*/*.md")
file(GLOB refusals CONFIGURE_DEPENDS RELATIVE "${root}" "${root}/tests/refusals/*.cu")
file(GLOB kernels CONFIGURE_DEPENDS RELATIVE "${root}" "${root}/tests/codegen/*.cu")
# The slowest first, so that the cores finish together.
add_checks(codegen ${kernels})
add_checks(refusals ${refusals})
add_checks(snippets ${pages})
add_checks(header ${headers})
foreach(script hygiene layers)
  cohort_add_test(${script} compile ${run} "${CMAKE_CURRENT_SOURCE_DIR}/${script}.py" "${toolchain}")
endforeach()
