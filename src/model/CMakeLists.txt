dnnrepro_library(model yaml-cpp::yaml-cpp nvidia_headers)
dnnrepro_hot_sources(call/argument.cpp case/data.cpp case/dtype.cpp case/tensor.cpp)
