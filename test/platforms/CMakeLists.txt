# The tests build this host for other platforms. Here it meets the warnings and the linter.
add_library(platforms_host OBJECT host.c)
foreach(name first second)
  tinyc_add_model(${name} line.json NAME ${name})
  target_link_libraries(platforms_host PRIVATE ${name})
endforeach()
