# Each line of the table is a folder of src, then the folders that its target links to.
set(table "")
foreach(folder IN LISTS DNNREPRO_FOLDERS)
  get_target_property(links dnnrepro_${folder} LINK_LIBRARIES)
  list(FILTER links INCLUDE REGEX "^dnnrepro_")
  list(TRANSFORM links REPLACE "^dnnrepro_" "")
  list(JOIN links " " links)
  string(APPEND table "${folder} ${links}\n")
endforeach()
file(CONFIGURE OUTPUT dependencies.txt CONTENT "${table}")

dnnrepro_tests(layers)
