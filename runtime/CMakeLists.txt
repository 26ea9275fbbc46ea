# The public C interface and its C++ wrapper.
add_library(tinyc_runtime_headers INTERFACE)
target_include_directories(tinyc_runtime_headers INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
