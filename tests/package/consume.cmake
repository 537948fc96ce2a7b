# Run with cmake -P by the tests in CMakeLists.txt.
cmake_minimum_required(VERSION 3.25)

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY "${WORK}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE "${WORK}")
file(COPY "${CMAKE_CURRENT_LIST_DIR}/consumer" DESTINATION "${WORK}")
file(COPY "${COHORT}/examples/lane_permutation.cu" DESTINATION "${WORK}/consumer")
foreach(name CMakeLists.txt LICENSE README.md cmake include pyproject.toml python)
  file(COPY "${COHORT}/${name}" DESTINATION "${WORK}/source")
endforeach()
if(WAY MATCHES "FetchContent|pip_git")
  run(git -C source init --quiet --initial-branch=main)
  run(git -C source add .)
  run(git -C source -c user.name=test -c user.email=test@localhost commit --quiet --no-gpg-sign --message=test)
endif()

# Whatever installs cohort finds no compiler that works.
set(no_compilers "${CMAKE_COMMAND}" -E env CUDACXX=false CXX=false)
set(found_in "${WORK}/source")
if(WAY STREQUAL find_package)
  run(${no_compilers} "${CMAKE_COMMAND}" -S source -B installing -G "${GENERATOR}" -Werror=dev)
  run("${CMAKE_COMMAND}" --install installing --prefix "${WORK}/installed")
  set(found_in "${WORK}/moved")
  file(RENAME "${WORK}/installed" "${found_in}")
elseif(WAY MATCHES pip)
  set(pip ${no_compilers} "${PYTHON}" -m pip --quiet)
  set(package "git+file://${WORK}/source")
  if(WAY STREQUAL pip_wheel)
    run(${pip} wheel ./source)
    set(package cohort-${VERSION}-py3-none-any.whl)
  endif()
  run(${pip} install --target site "${package}")
  execute_process(COMMAND_ERROR_IS_FATAL ANY WORKING_DIRECTORY "${WORK}/site" OUTPUT_VARIABLE found_in
    COMMAND "${PYTHON}" -c "import cohort, os
assert cohort.__version__ == '${VERSION}' and os.path.isfile(cohort.get_include() + '/cohort/gpu.cuh')
print(cohort.get_cmake_dir(), end='')")
endif()

cmake_path(GET NVCC PARENT_PATH cuda_bin)
set(ENV{PATH} "${cuda_bin}:$ENV{PATH}")
run("${CMAKE_COMMAND}" -S consumer -B build -G "${GENERATOR}" "-DCMAKE_CXX_COMPILER=${CXX}" -DWAY=${WAY}
  -DLANGUAGE=${LANGUAGE} "-DCOHORT=${found_in}" -DVERSION=${VERSION})
run("${CMAKE_COMMAND}" --build build)
if(LANGUAGE STREQUAL CXX)
  run("${WORK}/build/lane_permutation")
endif()

# An optional package that lacks a dependency is not found, which is no error.
if(WAY STREQUAL find_package AND LANGUAGE STREQUAL CXX)
  file(WRITE "${WORK}/optional/CMakeLists.txt" "cmake_minimum_required(VERSION 3.25)
project(optional LANGUAGES CXX)
find_package(cohort QUIET)
if(cohort_FOUND OR TARGET cohort::cohort OR NOT cohort_DIR)
  message(FATAL_ERROR \"cohort was not rejected\")
endif()")
  run("${CMAKE_COMMAND}" -S optional -B optional/build -G "${GENERATOR}" "-DCMAKE_CXX_COMPILER=${CXX}"
    "-DCMAKE_PREFIX_PATH=${found_in}" -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON)
endif()

# A project that embeds cohort installs it only if it asks to.
if(WAY MATCHES "add_subdirectory|FetchContent")
  run("${CMAKE_COMMAND}" --install build --prefix "${WORK}/plain")
  run("${CMAKE_COMMAND}" build -DCOHORT_INSTALL=ON)
  run("${CMAKE_COMMAND}" --install build --prefix "${WORK}/asked")
  file(GLOB_RECURSE plain RELATIVE "${WORK}/plain" "${WORK}/plain/*")
  if(NOT plain STREQUAL bin/lane_permutation OR NOT EXISTS "${WORK}/asked/include/cohort/cohort.cuh")
    message(FATAL_ERROR "COHORT_INSTALL is not obeyed; without it, these were installed: ${plain}")
  endif()
endif()
