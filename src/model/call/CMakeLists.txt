dnnrepro_library(call dnnrepro_case)
dnnrepro_hot_sources(argument.cpp)
