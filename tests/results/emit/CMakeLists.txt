dnnrepro_tests(emit dnnrepro_emit)
add_dependencies(emit_tests dnnrepro stand_in)
target_compile_definitions(emit_tests PRIVATE CUDA_HEADERS="${CUDA_INCLUDE_DIR}" CUDNN_HEADERS="${CUDNN_INCLUDE_DIR}")
