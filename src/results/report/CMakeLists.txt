dnnrepro_library(report dnnrepro_check)
dnnrepro_hot_sources(record_json.cpp)
