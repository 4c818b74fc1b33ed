dnnrepro_library(gpu dnnrepro_check ${CMAKE_DL_LIBS})
