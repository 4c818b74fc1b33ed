find_package(GTest REQUIRED)
include(GoogleTest)

# Makes this folder's *_test.cpp into the program <name>_tests, with one CTest test for each GoogleTest test.
function(dnnrepro_tests name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name}_tests ${sources})
  dnnrepro_group_by_folder(${name}_tests)
  add_dependencies(${name}_tests dnnrepro stand_in)
  target_link_libraries(${name}_tests PRIVATE test_support GTest::gmock_main dnnrepro_explain)
  target_compile_options(${name}_tests PRIVATE -O0)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES LABELS cpu TIMEOUT 600)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

configure_file(${PROJECT_SOURCE_DIR}/cmake/CaseTests.cmake.in case_tests.cmake @ONLY)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/case_tests.cmake)
# So that the GPU is free when ctest returns. Without it, that takes a moment longer, so a user's own file stays.
if(NOT EXISTS ${PROJECT_BINARY_DIR}/CTestCustom.cmake AND NOT EXISTS ${PROJECT_BINARY_DIR}/CTestCustom.ctest)
  file(WRITE ${PROJECT_BINARY_DIR}/CTestCustom.cmake
    "set(CTEST_CUSTOM_POST_TEST [==[\"${PROJECT_BINARY_DIR}/dnnrepro\" --internal-ctest-end]==])\n")
endif()
