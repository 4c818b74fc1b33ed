cmake_minimum_required(VERSION 3.25)
project(dnnrepro VERSION 0.1.0 DESCRIPTION "A minimal-reproducer test suite for cuDNN" LANGUAGES CXX)

option(DNNREPRO_WERROR "Treat warnings as errors" OFF)
option(DNNREPRO_TESTS "Build the tests, the stand-in and the benchmarks" ON)
option(DNNREPRO_SANITIZE "Build with ASan, UBSan and libFuzzer (Clang only)" OFF)
option(DNNREPRO_PORTABLE "Link the C++ libraries into the program" OFF)

# Each folder compiles as one file, because parsing the libraries' headers is most of the work.
option(CMAKE_UNITY_BUILD "Compile each folder as one file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0 CACHE STRING "The most sources in one such file; 0 for no limit")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Dependencies)
include(Targets)
include(Sanitizers)

# A folder may include only those before it; tests/project checks that.
set(DNNREPRO_FOLDERS base model reference ops results run import doctor search explain cli)
set(DNNREPRO_LIBRARIES) # those so far
foreach(folder IN LISTS DNNREPRO_FOLDERS)
  add_subdirectory(src/${folder})
  list(APPEND DNNREPRO_LIBRARIES dnnrepro_${folder})
endforeach()
list(REMOVE_ITEM DNNREPRO_LIBRARIES dnnrepro_cli)

enable_testing()
if(DNNREPRO_TESTS)
  add_subdirectory(tests)
  if(NOT DNNREPRO_SANITIZE)
    add_subdirectory(benchmarks)
  endif()
elseif(CMAKE_CROSSCOMPILING) # to check the wheel under an emulator
  add_subdirectory(tests/stand_in EXCLUDE_FROM_ALL)
endif()

include(Packaging)
