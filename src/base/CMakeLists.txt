dnnrepro_library(base fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
target_link_libraries(dnnrepro_base PRIVATE Eigen3::Eigen ${boost_regex})
target_compile_definitions(dnnrepro_base PRIVATE DNNREPRO_VERSION="${PROJECT_VERSION}")
dnnrepro_hot_sources(pattern.cpp prefixes.cpp)
