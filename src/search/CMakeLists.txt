dnnrepro_library(search)
