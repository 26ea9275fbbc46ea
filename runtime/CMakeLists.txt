# The public C interface and its C++ wrapper.
add_library(tinyc_runtime_headers INTERFACE)
target_include_directories(tinyc_runtime_headers INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

# What the compiler links into every library. It needs only libc and libm, and must start on any
# processor of its family, whatever flags the rest of the project is built with.
set(runtime_options -O2 -g0 -ffp-contract=off -ffunction-sections -fdata-sections -fsigned-char
  -fno-exceptions -fno-rtti -fno-threadsafe-statics -fvisibility=hidden
  -Wno-missing-field-initializers -fno-lto -fno-sanitize=all -U_GLIBCXX_ASSERTIONS
  -U_FORTIFY_SOURCE)
file(GLOB portable_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  ranks/*.cpp safetensors/*.cpp session/*.cpp)
list(APPEND portable_sources Api.cpp cpu/Arena.cpp cpu/CpuDevice.cpp cpu/Threads.cpp
  support/Eigen.cpp support/Error.cpp support/File.cpp support/ReadUpTo.cpp support/Relayout.cpp
  support/Sampler.cpp support/Text.cpp)
set(linux_sources cpu/Quotas.cpp cpu/ThreadPool.cpp platform/Linux.cpp support/Draft.cpp)
file(GLOB gpu_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  cuda/*.cpp gpu/*.cpp vulkan/*.cpp)

set(x86_64_sources ${linux_sources} platform/X86.cpp)
set(x86_64_options -march=x86-64)
set(aarch64_sources ${linux_sources} platform/Arm.cpp)
set(aarch64_options -march=armv8-a -mno-outline-atomics)
set(wasm32_sources platform/Wasi.cpp platform/WasiDraft.cpp platform/Wasm.cpp)
set(wasm32_options -Oz "-D_LIBCPP_VERBOSE_ABORT(...)=__builtin_trap()")

if(NOT DEFINED ${CMAKE_SYSTEM_PROCESSOR}_sources)
  message(FATAL_ERROR "tinyc has no runtime for the processor ${CMAKE_SYSTEM_PROCESSOR}")
endif()
add_library(tinyc_runtime STATIC ${portable_sources} ${${CMAKE_SYSTEM_PROCESSOR}_sources})
target_include_directories(tinyc_runtime PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tinyc_runtime PUBLIC tinyc_runtime_headers Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(tinyc_runtime PRIVATE ${runtime_options}
  ${${CMAKE_SYSTEM_PROCESSOR}_options})
if(TINYC_RUNNER_ONLY)
  return()
endif()

# Only Vulkan's headers are needed: drivers are loaded at run time.
find_path(TINYC_VULKAN_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)
target_include_directories(tinyc_runtime SYSTEM PRIVATE ${TINYC_VULKAN_INCLUDE_DIR})
target_sources(tinyc_runtime PRIVATE ${gpu_sources})

include(${PROJECT_SOURCE_DIR}/cmake/CrossRuntimes.cmake)
