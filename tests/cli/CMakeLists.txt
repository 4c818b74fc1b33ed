dnnrepro_tests(cli)
target_compile_definitions(cli_tests PRIVATE CTEST_PROGRAM="${CMAKE_CTEST_COMMAND}")
