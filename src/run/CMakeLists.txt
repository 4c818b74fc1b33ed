dnnrepro_library(run ${CMAKE_DL_LIBS})
