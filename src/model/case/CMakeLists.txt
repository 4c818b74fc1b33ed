dnnrepro_library(case dnnrepro_base yaml-cpp::yaml-cpp)
dnnrepro_hot_sources(data.cpp dtype.cpp tensor.cpp)
