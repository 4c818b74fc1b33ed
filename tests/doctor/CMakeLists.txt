dnnrepro_tests(doctor)

# Tiny libraries with the names, needs and search paths of the real ones.
function(doctor_sample name)
  add_library(${name} SHARED sample_library.cpp)
  set_target_properties(${name} PROPERTIES SKIP_BUILD_RPATH ON NO_SONAME ON LIBRARY_OUTPUT_DIRECTORY samples)
  target_compile_options(${name} PRIVATE -fno-sanitize=all) # ASan would pad the stamp
  target_link_options(${name} PRIVATE ${ARGN})
  add_dependencies(doctor_tests ${name})
endfunction()

doctor_sample(sample_cudnn LINKER:-soname,libcudnn.so.9)
foreach(tags enable disable) # DT_RUNPATH and DT_RPATH
  doctor_sample(sample_framework_${tags} LINKER:--${tags}-new-dtags,--no-as-needed $<TARGET_FILE:sample_cudnn>)
  set_target_properties(sample_framework_${tags} PROPERTIES
    SKIP_BUILD_RPATH OFF BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/../../nvidia/cudnn/lib)
  add_dependencies(sample_framework_${tags} sample_cudnn)
endforeach()
