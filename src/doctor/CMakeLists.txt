dnnrepro_library(doctor)
