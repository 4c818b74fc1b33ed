dnnrepro_tests(fleet dnnrepro_search)
add_dependencies(fleet_tests dnnrepro stand_in)
