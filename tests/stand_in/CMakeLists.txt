add_library(stand_in_settings STATIC settings.cpp)
target_include_directories(stand_in_settings PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(stand_in_settings PUBLIC dnnrepro_base ${CMAKE_DL_LIBS})

function(stand_in_library name version)
  add_library(stand_in_${name} SHARED ${ARGN})
  target_link_libraries(stand_in_${name} PRIVATE stand_in_settings dnnrepro_model)
  # NVIDIA's libraries version their symbols by their own names, and programs linked with them ask for that.
  target_link_options(stand_in_${name} PRIVATE LINKER:--default-symver LINKER:--exclude-libs,ALL)
  set_target_properties(stand_in_${name} PROPERTIES
    OUTPUT_NAME ${name} SUFFIX .so.${version} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
endfunction()

stand_in_library(cuda 1 driver.cpp streams.cpp)
stand_in_library(cudart 13 runtime.cpp)
file(GLOB cudnn_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER cudnn_sources EXCLUDE REGEX "/(driver|streams|runtime|settings)\\.cpp$")
stand_in_library(cudnn 9 ${cudnn_sources})
target_link_libraries(stand_in_cudart PRIVATE stand_in_cuda)
target_link_libraries(stand_in_cudnn PRIVATE stand_in_cuda dnnrepro_ops)
add_custom_target(stand_in DEPENDS stand_in_cuda stand_in_cudart stand_in_cudnn)
