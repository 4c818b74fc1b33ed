dnnrepro_library(report dnnrepro_gpu)
