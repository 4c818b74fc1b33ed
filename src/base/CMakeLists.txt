dnnrepro_library(base fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
target_compile_definitions(dnnrepro_base PRIVATE DNNREPRO_VERSION="${PROJECT_VERSION}")
