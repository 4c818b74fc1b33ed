dnnrepro_tests(docs dnnrepro_ops)
add_dependencies(docs_tests dnnrepro)
