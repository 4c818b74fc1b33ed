dnnrepro_tests(ops)
