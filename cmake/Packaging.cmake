# Installs the program, its bash completion, the JSON Schema of case files and the manual. Never the stand-in.
if(SKBUILD) # pip moves these parts of a wheel into the environment's own bin and share
  set(CMAKE_INSTALL_BINDIR ${SKBUILD_SCRIPTS_DIR})
  set(CMAKE_INSTALL_DATAROOTDIR ${SKBUILD_DATA_DIR}/share)
endif()
include(GNUInstallDirs)

if(DNNREPRO_PORTABLE)
  target_link_options(dnnrepro PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL LINKER:--as-needed)
  set_target_properties(dnnrepro PROPERTIES SKIP_BUILD_RPATH ON)
else()
  set_target_properties(dnnrepro PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

# The program prints these itself, from the declarations that it parses with.
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
install(CODE "
  foreach(command completion schema)
    execute_process(COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} [[$<TARGET_FILE:dnnrepro>]] \${command} OUTPUT_FILE \"${generated}/\${command}\" COMMAND_ERROR_IS_FATAL ANY)
  endforeach()")

install(TARGETS dnnrepro)
install(FILES ${generated}/completion DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME dnnrepro)
install(FILES ${generated}/schema DESTINATION ${CMAKE_INSTALL_DATADIR}/dnnrepro RENAME case.schema.json)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(FILES CHANGELOG.md TYPE DOC)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME dnnrepro-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
include(CPack)
