tinyc_add_library(tinyc_package
  DataObject.cpp
  Descriptor.cpp
  Executable.cpp
  Formula.cpp Glibc.cpp
  GpuWriter.cpp
  Header.cpp
  InfoWriter.cpp
  Interface.cpp
  Linker.cpp
  Package.cpp)
target_include_directories(tinyc_package SYSTEM PRIVATE ${LLD_INCLUDE_DIRS})
target_link_libraries(tinyc_package PRIVATE
  tinyc_embedded tinyc_llvm tinyc_runtime_headers tinyc_support tinyc_lld ${CMAKE_DL_LIBS})

# The files inside the compiler. They have a target of their own so that nothing else waits for the
# runtime to build.
find_library(TINYC_BUILTINS_ARCHIVE
  NAMES libclang_rt.builtins-x86_64.a libclang_rt.builtins.a libgcc.a
  HINTS ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/lib ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES}
  PATH_SUFFIXES linux ${LLVM_HOST_TRIPLE} REQUIRED)
set(runtime_archive ${CMAKE_CURRENT_BINARY_DIR}/runtime.a)
set(interface_header ${PROJECT_SOURCE_DIR}/runtime/include/tinyc/runtime.h)
add_custom_command(OUTPUT ${runtime_archive} DEPENDS tinyc_runtime
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:tinyc_runtime> ${runtime_archive})

add_library(tinyc_embedded STATIC Embedded.cpp)
target_link_libraries(tinyc_embedded PRIVATE tinyc_mlir)
target_compile_definitions(tinyc_embedded PRIVATE
  TINYC_RUNTIME_ARCHIVE="${runtime_archive}"
  TINYC_BUILTINS_ARCHIVE="${TINYC_BUILTINS_ARCHIVE}"
  TINYC_INTERFACE_HEADER="${interface_header}")
set_source_files_properties(Embedded.cpp PROPERTIES
  OBJECT_DEPENDS "${runtime_archive};${TINYC_BUILTINS_ARCHIVE};${interface_header}")
