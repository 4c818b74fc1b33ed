dnnrepro_tests(cli)
