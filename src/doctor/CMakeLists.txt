dnnrepro_library(doctor dnnrepro_run)
