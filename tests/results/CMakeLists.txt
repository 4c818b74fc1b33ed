dnnrepro_tests(results)
target_compile_definitions(results_tests PRIVATE CTEST_PROGRAM="${CMAKE_CTEST_COMMAND}"
  CUDA_HEADERS="${CUDA_INCLUDE_DIR}" CUDNN_HEADERS="${CUDNN_INCLUDE_DIR}")
