dnnrepro_tests(search)
