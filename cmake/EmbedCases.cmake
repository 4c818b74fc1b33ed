# Writes OUTPUT: a C++ table of the YAML files under FOLDER.
file(GLOB_RECURSE names RELATIVE ${FOLDER} ${FOLDER}/*.yaml)
set(entries "")
foreach(name IN LISTS names)
  file(READ ${FOLDER}/${name} text)
  string(APPEND entries "      {\"${name}\", R\"dnnrepro_case(${text})dnnrepro_case\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"cli/case_files.hpp\"\n\nstd::vector<dnnrepro::CaseFile> dnnrepro::builtin_case_files() {\n  return {\n${entries}  };\n}\n")
