# A stand-in for the NVIDIA driver that executes PTX on the processor. See README.md.

add_library(fake_cuda SHARED
  Settings.cpp
  driver/Call.cpp
  driver/Context.cpp
  driver/Devices.cpp
  driver/Extension.cpp
  driver/Kernels.cpp
  driver/Streams.cpp
  driver/Transfers.cpp
  isa/Access.cpp
  isa/AsyncCopy.cpp
  isa/Bitwise.cpp
  isa/Collective.cpp
  isa/Comparison.cpp
  isa/Control.cpp
  isa/Conversion.cpp
  isa/Decoder.cpp
  isa/Float.cpp
  isa/Integer.cpp
  isa/Matrix.cpp
  machine/Addresses.cpp
  machine/Launch.cpp
  machine/Memory.cpp
  machine/Scheduler.cpp
  ptx/KernelBuilder.cpp
  ptx/Lexer.cpp
  ptx/Module.cpp
  ptx/Syntax.cpp)
target_include_directories(fake_cuda PRIVATE .)
target_precompile_headers(fake_cuda PRIVATE
  <algorithm> <cmath> <deque> <functional> <map> <memory> <sstream> <unordered_map>)
# It runs only where it is built, so it may use the widest vectors there. Registers are bytes that
# each instruction views in its own way, and their integers wrap around.
target_compile_options(fake_cuda PRIVATE
  -O2 -march=native -mprefer-vector-width=512 -fopenmp-simd -fno-math-errno -ffp-contract=off
  -fno-strict-aliasing -fwrapv $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
set_target_properties(fake_cuda PROPERTIES
  OUTPUT_NAME cuda
  SOVERSION 1
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(fake_nccl SHARED nccl/Clique.cpp nccl/Entries.cpp)
target_include_directories(fake_nccl PRIVATE .)
target_link_libraries(fake_nccl PRIVATE fake_cuda)
set_target_properties(fake_nccl PROPERTIES
  OUTPUT_NAME nccl
  SOVERSION 2
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
