dnnrepro_tests(search dnnrepro_search)
add_dependencies(search_tests dnnrepro stand_in)
