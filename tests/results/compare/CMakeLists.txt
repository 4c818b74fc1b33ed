dnnrepro_tests(fleet dnnrepro_search)
add_dependencies(fleet_tests dnnrepro stand_in)
target_compile_definitions(fleet_tests PRIVATE CTEST_PROGRAM="${CMAKE_CTEST_COMMAND}")
