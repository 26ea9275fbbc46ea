add_library(toy_kernels OBJECT ToyKernels.cpp)
target_include_directories(toy_kernels PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(toy_kernels PRIVATE -fvisibility=hidden -fno-sanitize=all -fno-lto)

tinyc_add_gtest(package_test PackageTest.cpp)
tinyc_use_mlir(package_test)
# The precompiled header is built with -fPIC, and Clang refuses it under -fPIE.
target_compile_options(package_test PRIVATE -fPIC)
set_target_properties(package_test PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_link_libraries(package_test PRIVATE tinyc_package tinyc_runtime_headers)
target_compile_definitions(package_test PRIVATE
  TOY_KERNELS="$<TARGET_OBJECTS:toy_kernels>" C_COMPILER="${CMAKE_C_COMPILER}")
add_dependencies(package_test toy_kernels)
