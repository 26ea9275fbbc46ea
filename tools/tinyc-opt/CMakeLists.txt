add_executable(tinyc-opt tinyc-opt.cpp)
tinyc_use_mlir(tinyc-opt)
# The precompiled header is built with -fPIC, and Clang refuses it under -fPIE.
target_compile_options(tinyc-opt PRIVATE -fPIC)
set_target_properties(tinyc-opt PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_link_libraries(tinyc-opt PRIVATE tinyc_compiler)
