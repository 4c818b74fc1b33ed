function(dnnrepro_benchmark name)
  add_executable(${name}_benchmark ${name}_benchmark.cpp)
  target_link_libraries(${name}_benchmark PRIVATE ${ARGN})
endfunction()

dnnrepro_benchmark(cases dnnrepro_cli benchmark::benchmark)
dnnrepro_benchmark(reference dnnrepro_cli benchmark::benchmark)
dnnrepro_benchmark(import dnnrepro_import benchmark::benchmark_main)
add_custom_target(benchmarks DEPENDS cases_benchmark reference_benchmark import_benchmark)
