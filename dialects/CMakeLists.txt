file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tiny ${CMAKE_CURRENT_BINARY_DIR}/kernel)
tinyc_tablegen(tinyc_tiny_tablegen tiny/Tiny.td
  tiny/TinyDialect.h.inc -gen-dialect-decls  tiny/TinyDialect.cpp.inc -gen-dialect-defs
  tiny/TinyEnums.h.inc -gen-enum-decls       tiny/TinyEnums.cpp.inc -gen-enum-defs
  tiny/TinyOps.h.inc -gen-op-decls           tiny/TinyOps.cpp.inc -gen-op-defs)
tinyc_tablegen(tinyc_tiny_interfaces_tablegen tiny/TinyInterfaces.td
  tiny/TinyInterfaces.h.inc -gen-op-interface-decls
  tiny/TinyInterfaces.cpp.inc -gen-op-interface-defs)
tinyc_tablegen(tinyc_kernel_tablegen kernel/Kernel.td
  kernel/KernelDialect.h.inc -gen-dialect-decls  kernel/KernelDialect.cpp.inc -gen-dialect-defs
  kernel/KernelEnums.h.inc -gen-enum-decls       kernel/KernelEnums.cpp.inc -gen-enum-defs
  kernel/KernelAttrs.h.inc -gen-attrdef-decls    kernel/KernelAttrs.cpp.inc -gen-attrdef-defs
  kernel/KernelTypes.h.inc -gen-typedef-decls    kernel/KernelTypes.cpp.inc -gen-typedef-defs
  kernel/KernelInterfaces.h.inc -gen-op-interface-decls
  kernel/KernelInterfaces.cpp.inc -gen-op-interface-defs
  kernel/KernelOps.h.inc -gen-op-decls           kernel/KernelOps.cpp.inc -gen-op-defs)

add_library(tinyc_dialects STATIC
  kernel/IndexMath.cpp
  kernel/Kernel.cpp
  kernel/KernelOps.cpp
  tiny/Attention.cpp
  tiny/Autodiff.cpp
  tiny/BatchAxes.cpp
  tiny/GraphBuilder.cpp
  tiny/Locations.cpp
  tiny/Scan.cpp
  tiny/Tiny.cpp
  tiny/TinyBatchRules.cpp
  tiny/TinyFolds.cpp
  tiny/TinyLoopOps.cpp
  tiny/TinyProgramOps.cpp
  tiny/TinyTensorOps.cpp
  tiny/TinyVjps.cpp)
add_dependencies(tinyc_dialects
  tinyc_tiny_tablegen tinyc_tiny_interfaces_tablegen tinyc_kernel_tablegen)
target_link_libraries(tinyc_dialects PRIVATE tinyc_mlir)
target_precompile_headers(tinyc_dialects PRIVATE Precompiled.h)
