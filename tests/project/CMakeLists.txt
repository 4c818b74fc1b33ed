dnnrepro_tests(project)
list(JOIN DNNREPRO_FOLDERS " " folders)
target_compile_definitions(project_tests PRIVATE SOURCE_FOLDERS="${folders}")
