find_package(SPIRV-Tools-opt REQUIRED CONFIG)
find_package(SPIRV-Tools-link REQUIRED CONFIG)

add_library(tinyc_vulkan STATIC Backend.cpp Convert.cpp Target.cpp)
target_link_libraries(tinyc_vulkan PRIVATE tinyc_gpu tinyc_mlir tinyc_runtime_headers tinyc_targets
  SPIRV-Tools-link SPIRV-Tools-opt)
target_precompile_headers(tinyc_vulkan PRIVATE Precompiled.h)
