# Finds MLIR and LLD, and defines how the project's MLIR-based code is built.

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "tinyc needs MLIR 22, and found ${LLVM_PACKAGE_VERSION} in ${MLIR_DIR}")
endif()
find_package(LLD REQUIRED CONFIG HINTS ${LLVM_LIBRARY_DIR}/cmake/lld)

add_library(tinyc_mlir INTERFACE)
target_include_directories(tinyc_mlir INTERFACE ${PROJECT_SOURCE_DIR})
# The build folder holds TableGen's output, which is no more ours to lint than MLIR's headers.
target_include_directories(tinyc_mlir SYSTEM INTERFACE
  ${PROJECT_BINARY_DIR} ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
target_compile_definitions(tinyc_mlir INTERFACE TINYC_VERSION="${PROJECT_VERSION}")
# A compilation spends its time inside LLVM, so optimising our side harder only slows the build.
target_compile_options(tinyc_mlir INTERFACE $<$<CONFIG:Release>:-O1>
  $<$<CXX_COMPILER_ID:Clang>:-fpch-instantiate-templates>
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

# A program with the property TINYC_STANDALONE takes only what it needs, from the static libraries.
set(is_standalone $<BOOL:$<TARGET_PROPERTY:TINYC_STANDALONE>>)
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
list(JOIN archives , archives)
set(archives
  -Wl,--start-group,$<TARGET_FILE:lldELF>,$<TARGET_FILE:lldWasm>,$<TARGET_FILE:lldCommon>,${archives},--end-group)
target_link_libraries(tinyc_mlir INTERFACE Threads::Threads
  "$<$<NOT:${is_standalone}>:MLIR;LLVM>" "$<${is_standalone}:${archives};-l:libz.a;-l:libzstd.a>")
add_library(tinyc_lld INTERFACE)
target_link_libraries(tinyc_lld INTERFACE "$<$<NOT:${is_standalone}>:lldELF;lldWasm;lldCommon>")

# tinyc_tablegen(<target> <file.td> <output> <generator> [<output> <generator>]...)
function(tinyc_tablegen target source)
  set(outputs)
  while(ARGN)
    list(POP_FRONT ARGN output generator)
    separate_arguments(generator)
    list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
    cmake_path(ABSOLUTE_PATH output BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_custom_command(OUTPUT ${output}
      COMMAND mlir-tblgen ${generator} ${includes} -I${PROJECT_SOURCE_DIR} --write-if-changed
              ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${output} -d ${output}.d
      DEPENDS ${source} DEPFILE ${output}.d)
    list(APPEND outputs ${output})
  endwhile()
  add_custom_target(${target} DEPENDS ${outputs})
endfunction()

# Gives a target MLIR and the precompiled header, which holds both dialects.
function(tinyc_use_mlir target)
  target_link_libraries(${target} PRIVATE tinyc_mlir)
  target_precompile_headers(${target} REUSE_FROM tinyc_dialects)
endfunction()

# tinyc_add_library(<target> <source>...): a static library of MLIR-based code.
function(tinyc_add_library target)
  add_library(${target} STATIC ${ARGN})
  tinyc_use_mlir(${target})
  target_link_libraries(${target} PUBLIC tinyc_dialects)
endfunction()
