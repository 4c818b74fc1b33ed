# The built-in cases become one source file.
file(GLOB_RECURSE case_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cases/*.yaml)
file(CONFIGURE OUTPUT case_files.txt CONTENT "${case_files}") # changes when a file is removed
add_custom_command(
  OUTPUT case_files.cpp
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/cases -DOUTPUT=case_files.cpp -P ${PROJECT_SOURCE_DIR}/cmake/EmbedCases.cmake
  DEPENDS ${case_files} ${CMAKE_CURRENT_BINARY_DIR}/case_files.txt ${PROJECT_SOURCE_DIR}/cmake/EmbedCases.cmake)

dnnrepro_library(cli ${DNNREPRO_LIBRARIES} CLI11::CLI11)
target_sources(dnnrepro_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/case_files.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/case_files.cpp parser.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(dnnrepro main.cpp)
# Commands register themselves, so nothing else refers to their files.
target_link_libraries(dnnrepro PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,dnnrepro_cli>)
set_target_properties(dnnrepro PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
