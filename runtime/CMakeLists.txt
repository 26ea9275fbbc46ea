# The public C interface and its C++ wrapper.
add_library(tinyc_runtime_headers INTERFACE)
target_include_directories(tinyc_runtime_headers INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

# What the compiler links into every library. It needs only libc and libm and must start on any
# x86-64, whatever flags the rest of the project is built with.
add_library(tinyc_runtime STATIC
  Api.cpp
  cpu/Arena.cpp
  cpu/CpuDevice.cpp
  cpu/Processor.cpp
  cpu/Quotas.cpp
  cpu/ThreadPool.cpp
  cuda/Adapter.cpp
  cuda/Communicator.cpp
  cuda/CudaGpu.cpp
  cuda/Instance.cpp
  cuda/Kernels.cpp
  gpu/DeviceSpace.cpp
  gpu/Feeder.cpp
  gpu/Gpu.cpp
  gpu/GpuDevice.cpp
  gpu/HostReducer.cpp
  gpu/Selection.cpp
  gpu/Spaces.cpp
  gpu/Staging.cpp
  ranks/Ranks.cpp
  safetensors/Convert.cpp
  safetensors/Header.cpp
  safetensors/Index.cpp
  safetensors/Json.cpp
  safetensors/Reader.cpp
  safetensors/Writer.cpp
  session/Agreement.cpp
  session/Data.cpp
  session/Fit.cpp
  session/Inference.cpp
  session/Loading.cpp
  session/Matching.cpp
  session/Realize.cpp
  session/Report.cpp
  session/Resuming.cpp
  session/Saving.cpp
  session/Session.cpp
  session/State.cpp
  session/Step.cpp
  session/Variants.cpp
  session/WeightFile.cpp
  session/Whitening.cpp
  support/Draft.cpp
  support/Eigen.cpp
  support/Error.cpp
  support/File.cpp
  support/Relayout.cpp
  support/Sampler.cpp
  support/Text.cpp
  vulkan/Adapter.cpp
  vulkan/Allocator.cpp
  vulkan/Instance.cpp
  vulkan/Kernels.cpp
  vulkan/VulkanGpu.cpp)
# Only Vulkan's headers are needed: drivers are loaded at run time.
find_path(TINYC_VULKAN_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)
target_include_directories(tinyc_runtime SYSTEM PRIVATE ${TINYC_VULKAN_INCLUDE_DIR})
target_include_directories(tinyc_runtime PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tinyc_runtime PUBLIC tinyc_runtime_headers Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(tinyc_runtime PRIVATE
  -O2 -g0 -march=x86-64 -ffp-contract=off -ffunction-sections -fdata-sections
  -fno-exceptions -fno-rtti -fno-threadsafe-statics -fvisibility=hidden
  -Wno-missing-field-initializers -fno-lto -fno-sanitize=all -U_GLIBCXX_ASSERTIONS
  -U_FORTIFY_SOURCE)
