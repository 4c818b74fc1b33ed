dnnrepro_library(reference)
dnnrepro_hot_sources(numeric/sums.cpp graph/tile.cpp nodes/convolution_values.cpp nodes/dot_product.cpp nodes/functions.cpp
  nodes/matmul.cpp nodes/pointwise_values.cpp nodes/reduce.cpp)

# Eigen picks its vector code when it is compiled, so the one kernel is built for each instruction set.
set(kernel ${CMAKE_CURRENT_SOURCE_DIR}/numeric/product_kernel.cpp)
set_source_files_properties(${kernel} PROPERTIES HEADER_FILE_ONLY ON)
set(levels baseline)
set(avx2_options -mavx2 -mfma)
# GCC 12 takes the undefined lanes in its own AVX-512 header for a mistake.
set(avx512_options -mavx512f -mavx512dq -mfma "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  list(APPEND levels avx2 avx512)
endif()
foreach(level IN LISTS levels)
  add_library(product_${level} OBJECT)
  file(CONFIGURE OUTPUT product_${level}.cpp CONTENT "#include \"${kernel}\"  // NOLINT\n")
  target_sources(product_${level} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/product_${level}.cpp)
  target_include_directories(product_${level} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(product_${level} PRIVATE Eigen3::Eigen)
  # Renaming Eigen's namespace keeps the linker from mixing the copies.
  target_compile_definitions(product_${level} PRIVATE MULTIPLY=multiply_${level} EXPONENTIATE=exponentiate_${level} Eigen=Eigen_${level})
  target_compile_options(product_${level} PRIVATE -O3 -fno-trapping-math ${${level}_options})
  target_sources(dnnrepro_reference PRIVATE $<TARGET_OBJECTS:product_${level}>)
endforeach()
