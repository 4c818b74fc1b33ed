dnnrepro_tests(model)
