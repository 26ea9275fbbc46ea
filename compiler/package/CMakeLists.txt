tinyc_add_library(tinyc_package
  DataObject.cpp
  Descriptor.cpp
  Executable.cpp
  Formula.cpp
  Glibc.cpp
  GpuWriter.cpp
  Header.cpp
  InfoWriter.cpp
  Interface.cpp
  LinkElf.cpp
  LinkWasm.cpp
  Lld.cpp
  Package.cpp
  Script.cpp)
target_include_directories(tinyc_package SYSTEM PRIVATE ${LLD_INCLUDE_DIRS})
target_link_libraries(tinyc_package PRIVATE tinyc_embedded tinyc_llvm tinyc_passes
  tinyc_runtime_headers tinyc_support tinyc_lld ${CMAKE_DL_LIBS})

# The files inside the compiler. They have a target of their own so that nothing else waits for the
# runtimes to build.
get_property(names GLOBAL PROPERTY TINYC_CARRIED_NAMES)
get_property(files GLOBAL PROPERTY TINYC_CARRIED_FILES)
set(list)
foreach(name file IN ZIP_LISTS names files)
  string(APPEND list "TINYC_CARRIED(${name}, \"${file}\")\n")
endforeach()
file(CONFIGURE OUTPUT Carried.inc CONTENT "${list}")

add_library(tinyc_embedded STATIC Embedded.cpp)
add_dependencies(tinyc_embedded tinyc_carried)
target_link_libraries(tinyc_embedded PRIVATE tinyc_mlir)
set_source_files_properties(Embedded.cpp PROPERTIES OBJECT_DEPENDS "${files}")
