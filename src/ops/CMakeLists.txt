dnnrepro_library(ops)
file(GLOB hot CONFIGURE_DEPENDS */reference.cpp rnn/network.cpp rnn/rounding.cpp)
dnnrepro_hot_sources(${hot})
