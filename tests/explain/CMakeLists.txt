dnnrepro_tests(explain)
target_sources(explain_tests PRIVATE ${PROJECT_SOURCE_DIR}/src/explain/preload/regions.cpp)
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

# The watcher and a caller again, for race_test.cpp.
include(CheckLinkerFlag)
set(CMAKE_REQUIRED_FLAGS -fsanitize=thread)
check_linker_flag(CXX -fsanitize=thread HAVE_THREAD_SANITIZER)
unset(CMAKE_REQUIRED_FLAGS)
if(HAVE_THREAD_SANITIZER AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  get_target_property(sources watcher SOURCES)
  add_library(watcher_tsan MODULE ${sources})
  target_include_directories(watcher_tsan PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(watcher_tsan PRIVATE $<TARGET_PROPERTY:watcher,COMPILE_DEFINITIONS>)
  target_link_libraries(watcher_tsan PRIVATE nvidia_headers nlohmann_json::nlohmann_json Threads::Threads)
  target_link_options(watcher_tsan PRIVATE LINKER:-Bsymbolic)
  unsanitized(watcher_tsan)
  # The sanitizer calls the watcher's dlsym before it is ready itself, and needs the tail call there.
  set_source_files_properties(${PROJECT_SOURCE_DIR}/src/explain/preload/symbols.cpp PROPERTIES
    COMPILE_OPTIONS "-O2;-fno-exceptions;-fno-sanitize=thread" SKIP_UNITY_BUILD_INCLUSION ON)
  caller(tsan LINKED stand_in_cudnn)
  foreach(target watcher_tsan caller_tsan)
    target_compile_options(${target} PRIVATE -fsanitize=thread -g1)
    # The stand-in must keep to its own copies of the standard library's templates, which are not instrumented.
    target_link_options(${target} PRIVATE -fsanitize=thread LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/explain/preload/exports.map)
  endforeach()
endif()
