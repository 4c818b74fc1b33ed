dnnrepro_library(results)
dnnrepro_hot_sources(check/compare.cpp report/record_json.cpp)
dnnrepro_embed(dnnrepro_results knowledge results/knowledge/files.hpp knowledge_files)
