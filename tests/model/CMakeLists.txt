dnnrepro_tests(case dnnrepro_ops)
