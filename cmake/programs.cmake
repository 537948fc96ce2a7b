# How cohort's own tests, examples and benchmarks are built, for the GPU and for the simulator.
set(COHORT_SANITIZE "" CACHE STRING "Sanitizers for simulator programs: thread, or address,undefined")

set(with_gpu "${CMAKE_CURRENT_LIST_DIR}/with-gpu")
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND "${with_gpu}" RESULT_VARIABLE no_gpu ERROR_QUIET)
  if(no_gpu)
    set(architecture 90-real)
  else()
    set(architecture native)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architecture} CACHE STRING "The GPU architectures to build for")
endif()
enable_language(CUDA)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set_target_properties(cohort::cohort cohort::sim PROPERTIES SYSTEM OFF) # we want our own headers' warnings

set(cxx_warnings -Wall -Wextra -Werror -Wno-unknown-pragmas)
set(nvcc_warnings -Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror,-Wno-unknown-pragmas)

# Stripped and compressed, with the runtime linked in, so that the programs are easy to take to another machine.
add_library(gpu_flags INTERFACE)
target_link_libraries(gpu_flags INTERFACE cohort::cohort)
target_include_directories(gpu_flags SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(gpu_flags INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${cxx_warnings}>"
  "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:${nvcc_warnings};-Xfatbin=-compress-all;--compress-mode=size>")
target_link_options(gpu_flags INTERFACE $<$<NOT:$<CONFIG:Debug,RelWithDebInfo>>:-s>)

add_library(sim_flags INTERFACE)
target_link_libraries(sim_flags INTERFACE cohort::sim)
target_compile_options(sim_flags INTERFACE ${cxx_warnings})
if(COHORT_SANITIZE)
  target_compile_options(sim_flags INTERFACE -fsanitize=${COHORT_SANITIZE} -fno-sanitize-recover=all -g1)
  # For a quicker build. A null pointer faults anyway, and AddressSanitizer finds a stray one.
  target_compile_options(sim_flags INTERFACE -fno-sanitize=null,pointer-overflow,vptr
    $<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
  target_link_options(sim_flags INTERFACE -fsanitize=${COHORT_SANITIZE})
endif()

# The programs that the tests labelled gpu, and those labelled sim, run.
add_custom_target(gpu)
add_custom_target(sim)

# Puts the examples, the benchmarks and the tests named *_gpu.cu through nvcc's front end.
add_custom_target(ptx)

# cohort_add_gpu_program(NAME SOURCE...)
function(cohort_add_gpu_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE gpu_flags)
endfunction()

# cohort_add_ptx(PROGRAM SOURCE...): compiles the device code of some of the program's sources, with its flags.
function(cohort_add_ptx program)
  add_library(ptx_${program} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  foreach(property LINK_LIBRARIES INCLUDE_DIRECTORIES COMPILE_OPTIONS COMPILE_DEFINITIONS)
    get_property(value TARGET ${program} PROPERTY ${property})
    set_property(TARGET ptx_${program} PROPERTY ${property} "${value}")
  endforeach()
  set_target_properties(ptx_${program} PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES 90-virtual)
  target_compile_options(ptx_${program} PRIVATE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--fdevice-syntax-only>)
  add_dependencies(ptx ptx_${program})
endfunction()

# cohort_add_sim_program(NAME SOURCE...). A source has one language in CMake, so each is included from a .cpp file.
function(cohort_add_sim_program name)
  add_executable(${name})
  foreach(source IN LISTS ARGN)
    cmake_path(GET source FILENAME file)
    file(CONFIGURE OUTPUT ${name}/${file}.cpp CONTENT "#include \"${source}\"\n")
    target_sources(${name} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${name}/${file}.cpp")
  endforeach()
  target_link_libraries(${name} PRIVATE sim_flags)
endfunction()

# cohort_add_test(NAME LABEL COMMAND...). A test labelled gpu or sim has the name of its program.
function(cohort_add_test name label)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 900)
  if(label MATCHES "^(gpu|sim)$")
    add_dependencies(${label} ${name})
  endif()
endfunction()
