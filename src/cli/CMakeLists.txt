dnnrepro_library(cli CLI11::CLI11)
dnnrepro_embed(dnnrepro_cli cases cli/select.hpp builtin_case_files)
# It must be optimised: the linker keeps its copies of std::string's functions for the whole program.
set_source_files_properties(parser.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(dnnrepro main.cpp)
# Commands register themselves, so nothing else refers to their files.
target_link_libraries(dnnrepro PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,dnnrepro_cli>)
set_target_properties(dnnrepro PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
