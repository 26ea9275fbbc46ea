find_package(CLI11 2.1 REQUIRED)

add_library(tinyc_command OBJECT
  ArchiveReader.cpp CommandLine.cpp Messages.cpp ModuleReader.cpp tinyc.cpp)
tinyc_use_mlir(tinyc_command)
target_link_libraries(tinyc_command PUBLIC tinyc_compiler tinyc_json tinyc_pt2 CLI11::CLI11)

add_executable(tinyc)
target_link_libraries(tinyc PRIVATE tinyc_command)

# The same, for a machine without LLVM.
add_executable(tinyc_standalone EXCLUDE_FROM_ALL)
target_link_libraries(tinyc_standalone PRIVATE tinyc_command)
# Only link-time optimisation would call Polly, which Debian packages apart.
target_link_options(tinyc_standalone PRIVATE -s -static-libstdc++ -static-libgcc
  LINKER:--gc-sections,--as-needed,--defsym=_Z18getPollyPluginInfov=0)
set_target_properties(tinyc_standalone PROPERTIES TINYC_STANDALONE ON OUTPUT_NAME tinyc
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
