dnnrepro_tests(run)
