dnnrepro_tests(explain dnnrepro_explain)
target_compile_definitions(explain_tests PRIVATE CUDA_HEADERS="${CUDA_INCLUDE_DIR}" CUDNN_HEADERS="${CUDNN_INCLUDE_DIR}")
add_dependencies(explain_tests dnnrepro stand_in)
