dnnrepro_library(import)
dnnrepro_hot_sources(record.cpp parse_call.cpp record_readings.cpp)
