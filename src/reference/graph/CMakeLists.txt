dnnrepro_library(graph dnnrepro_numeric dnnrepro_call)
dnnrepro_hot_sources(convolution.cpp dot_product.cpp functions.cpp matmul.cpp pointwise.cpp reduction.cpp tile.cpp)
