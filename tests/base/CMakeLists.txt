dnnrepro_tests(base)
