set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON) # the stand-in links the references
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
string(REPLACE "-O3" "-O1" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}") # see dnnrepro_hot_sources

# No fused multiply-add: a case's input bytes must be the same on every machine.
add_compile_options(-Wall -Wextra -Wshadow -Wpedantic -ffp-contract=off $<$<BOOL:${DNNREPRO_WERROR}>:-Werror>)

# In a unity build, the sources of each subfolder compile as one file.
function(dnnrepro_group_by_folder target)
  get_target_property(sources ${target} SOURCES)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    if(target STREQUAL dnnrepro_ops) # the ops are small
      set(folder ops)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
endfunction()

# Makes the sources below this folder into the library dnnrepro_<name>, on top of the libraries so far.
function(dnnrepro_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$|/preload/[^/]*$")
  add_library(dnnrepro_${name} STATIC ${sources})
  target_include_directories(dnnrepro_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(dnnrepro_${name} PUBLIC ${DNNREPRO_LIBRARIES} ${ARGN})
  dnnrepro_group_by_folder(dnnrepro_${name})
endfunction()

# Only the loops over tensors repay full optimisation; the rest builds much faster without it.
function(dnnrepro_hot_sources)
  set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3> -fno-math-errno -fno-trapping-math)
  set_property(SOURCE ${ARGN} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# Compiles a folder of YAML files into a target, as what `function` returns.
function(dnnrepro_embed target folder header function)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.yaml)
  file(CONFIGURE OUTPUT embedded_files.txt CONTENT "${files}") # changes when a file is removed
  set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedFiles.cmake)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/${folder} -DHEADER=${header} -DFUNCTION=${function} -DOUTPUT=${source} -P ${script}
    DEPENDS ${files} ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.txt ${script})
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "-O0;-Wno-overlength-strings" SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
