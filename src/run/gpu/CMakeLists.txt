dnnrepro_library(gpu dnnrepro_plan ${CMAKE_DL_LIBS})
