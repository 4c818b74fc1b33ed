dnnrepro_library(search dnnrepro_run)
