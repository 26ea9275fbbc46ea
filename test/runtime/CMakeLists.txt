tinyc_add_gtest(runtime_test
  EigenTest.cpp FileTest.cpp QuotasTest.cpp SafetensorsTest.cpp ThreadPoolTest.cpp)
target_link_libraries(runtime_test PRIVATE tinyc_runtime)
target_compile_options(runtime_test PRIVATE -O0)
target_precompile_headers(runtime_test PRIVATE <gmock/gmock.h> <filesystem> <fstream>)

tinyc_add_gtest(sampler_test SamplerTest.cpp)
target_link_libraries(sampler_test PRIVATE tinyc_runtime)
target_compile_options(sampler_test PRIVATE -O0)
foreach(kind shuffle sequential random)
  tinyc_add_model(pick_${kind} picker.json NAME pick_${kind} DEFINES sampler=${kind})
  target_link_libraries(sampler_test PRIVATE pick_${kind})
endforeach()

find_library(TINYC_VULKAN_LOADER libvulkan.so.1 REQUIRED)
add_library(vulkan_impostor SHARED vulkan/Impostor.cpp vulkan/Liberties.cpp)
target_include_directories(vulkan_impostor SYSTEM PRIVATE ${TINYC_VULKAN_INCLUDE_DIR})
target_compile_definitions(vulkan_impostor PRIVATE REAL_LOADER="${TINYC_VULKAN_LOADER}")
target_link_libraries(vulkan_impostor PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(vulkan_impostor PROPERTIES
  OUTPUT_NAME vulkan
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/impostor)
