find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp) # before 0.8
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# Only NVIDIA's headers are needed: the libraries are opened at run time.
set(nvidia_hints ${PROJECT_BINARY_DIR}/nvidia ENV CUDNN_ROOT ENV CUDA_HOME ENV CUDA_PATH ENV CONDA_PREFIX /usr/local/cuda)
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${nvidia_hints} PATH_SUFFIXES include REQUIRED)
find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${nvidia_hints} PATH_SUFFIXES include REQUIRED)
add_library(nvidia_headers INTERFACE)
target_include_directories(nvidia_headers SYSTEM INTERFACE ${CUDNN_INCLUDE_DIR} ${CUDA_INCLUDE_DIR})
