dnnrepro_tests(graph dnnrepro_search)
add_dependencies(graph_tests dnnrepro stand_in)
