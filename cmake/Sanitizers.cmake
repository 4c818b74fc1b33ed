# One instrumented build serves both the tests and the fuzzers.
if(NOT DNNREPRO_SANITIZE)
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "DNNREPRO_SANITIZE needs Clang, for libFuzzer; ci/sanitize.sh sets it up.")
endif()

set(CMAKE_CXX_FLAGS_RELEASE "-O0 -gline-tables-only") # assertions stay on
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
add_compile_options(-Wno-deprecated-declarations) # Clang 19 finds one inside libstdc++ 12's std::stable_sort
add_link_options(-fsanitize=address,undefined)

# Coverage guides the fuzzers, but would only slow the loops over tensors.
function(dnnrepro_trace_coverage target)
  get_target_property(sources ${target} SOURCES)
  target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  # Many tests load every built-in case, which takes seconds unless these are optimised.
  if(target MATCHES "_(model|reference)$")
    target_compile_options(${target} PRIVATE -O1)
  endif()
  foreach(source IN LISTS sources)
    get_source_file_property(hot ${source} TARGET_DIRECTORY ${target} SKIP_UNITY_BUILD_INCLUSION)
    if(hot)
      set_property(SOURCE ${source} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS -O1 -fno-sanitize=fuzzer-no-link)
    endif()
  endforeach()
endfunction()
