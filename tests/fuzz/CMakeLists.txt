# Each <name>_fuzzer.cpp is a libFuzzer program, which starts from the files in seeds/<name>/.
file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)

if(NOT DNNREPRO_SANITIZE)
  # Never built: this shows them to editors and `ci/lint.sh alone`.
  add_library(fuzzers OBJECT EXCLUDE_FROM_ALL ${fuzzers})
  target_link_libraries(fuzzers PRIVATE test_support ${DNNREPRO_LIBRARIES})
  set_target_properties(fuzzers PROPERTIES UNITY_BUILD OFF)
  return()
endif()

foreach(library IN LISTS DNNREPRO_LIBRARIES)
  dnnrepro_trace_coverage(${library})
endforeach()

set(DNNREPRO_FUZZ_SECONDS 15 CACHE STRING "How long CTest runs each fuzzer")
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM fuzzer)
  string(REGEX REPLACE "_fuzzer$" "" name ${fuzzer})
  add_executable(${fuzzer} ${source})
  target_link_libraries(${fuzzer} PRIVATE test_support ${DNNREPRO_LIBRARIES})
  target_compile_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)

  # New inputs go to the first folder, so the seeds stay as they are.
  set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus/${name})
  file(MAKE_DIRECTORY ${corpus})
  add_test(NAME fuzz/${name} COMMAND ${fuzzer} -seed=1 -max_total_time=${DNNREPRO_FUZZ_SECONDS} -timeout=60
    -artifact_prefix=${CMAKE_CURRENT_BINARY_DIR}/${name}- ${corpus} ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
  set_tests_properties(fuzz/${name} PROPERTIES LABELS fuzz)
endforeach()
