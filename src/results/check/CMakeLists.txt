dnnrepro_library(check dnnrepro_ops)
dnnrepro_hot_sources(compare.cpp)
