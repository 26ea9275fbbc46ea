find_package(CLI11 2.1 REQUIRED)

add_executable(tinyc ArchiveReader.cpp CommandLine.cpp Messages.cpp ModuleReader.cpp tinyc.cpp)
tinyc_use_mlir(tinyc)
# The precompiled header is built with -fPIC, and Clang refuses it under -fPIE.
target_compile_options(tinyc PRIVATE -fPIC)
set_target_properties(tinyc PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_link_libraries(tinyc PRIVATE tinyc_compiler tinyc_json tinyc_pt2 CLI11::CLI11)
