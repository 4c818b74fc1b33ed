dnnrepro_tests(import)
