dnnrepro_tests(reference)
