dnnrepro_tests(explain)
target_compile_definitions(explain_tests PRIVATE CUDA_HEADERS="${CUDA_INCLUDE_DIR}" CUDNN_HEADERS="${CUDNN_INCLUDE_DIR}")

# These stand for other people's programs, so they have no sanitizer.
function(unsanitized target)
  target_compile_options(${target} PRIVATE -O0 -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${target} PROPERTIES SKIP_BUILD_RPATH ON)
  add_dependencies(explain_tests ${target})
endfunction()

function(caller name definition)
  add_executable(caller_${name} evidence/caller.cpp)
  target_include_directories(caller_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(caller_${name} PRIVATE ${definition})
  target_link_libraries(caller_${name} PRIVATE nvidia_headers Threads::Threads stand_in_cuda ${ARGN})
  target_link_options(caller_${name} PRIVATE LINKER:--allow-shlib-undefined)
  add_dependencies(caller_${name} stand_in)
  unsanitized(caller_${name})
endfunction()

caller(linked LINKED stand_in_cudnn)
caller(by_name BY_PATH=false)
caller(by_path BY_PATH=true)

add_library(next_lookup MODULE evidence/next_lookup.cpp)
unsanitized(next_lookup)
