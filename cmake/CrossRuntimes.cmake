# Builds the runtime for each platform, for the compiler to carry. Another platform than the build's
# own takes Clang and that platform's C and C++ headers, and is left out without them.

set(carried_folder ${PROJECT_BINARY_DIR}/carried)
file(MAKE_DIRECTORY ${carried_folder})
add_custom_target(tinyc_carried)

# tinyc_carry(<name> <file>): compiler/package/Embedded.cpp gives the file under that name.
function(tinyc_carry name file)
  set_property(GLOBAL APPEND PROPERTY TINYC_CARRIED_NAMES ${name})
  set_property(GLOBAL APPEND PROPERTY TINYC_CARRIED_FILES ${file})
endfunction()

# tinyc_cross_compile(<name> <processor> <triple> <source>...): carries an archive of the sources.
function(tinyc_cross_compile name processor triple)
  set(objects)
  foreach(source ${ARGN})
    string(REPLACE / _ object ${name}_${source}.o)
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${TINYC_CROSS_CLANG} --target=${triple} -std=c++20
              -Wall -Wextra $<$<BOOL:${TINYC_WERROR}>:-Werror> -Wno-deprecated -DNDEBUG
              $<$<NOT:$<STREQUAL:${processor},wasm32>>:-fPIC> ${runtime_options}
              ${${processor}_options} -I${PROJECT_SOURCE_DIR} -I${CMAKE_CURRENT_SOURCE_DIR}/include
              -MD -MF ${object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object}
      COMMAND_EXPAND_LISTS COMMENT "Building ${source} for ${processor}")
    list(APPEND objects ${object})
  endforeach()
  set(archive ${carried_folder}/${name}.a)
  add_custom_command(OUTPUT ${archive} DEPENDS ${objects}
    COMMAND ${CMAKE_COMMAND} -E rm -f ${archive}
    COMMAND ${CMAKE_AR} qcS ${archive} ${objects})
  add_custom_target(tinyc_carried_${name} DEPENDS ${archive})
  add_dependencies(tinyc_carried tinyc_carried_${name})
  tinyc_carry(${name} ${archive})
endfunction()

function(tinyc_has_headers result triple)
  file(WRITE ${carried_folder}/probe.cpp "#include <algorithm>\n#include <fcntl.h>\n")
  execute_process(COMMAND ${TINYC_CROSS_CLANG} --target=${triple} -fsyntax-only probe.cpp
    WORKING_DIRECTORY ${carried_folder} RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  string(COMPARE EQUAL "${status}" 0 found)
  set(${result} ${found} PARENT_SCOPE)
endfunction()

set(own ${carried_folder}/runtime_${CMAKE_SYSTEM_PROCESSOR}.a)
add_custom_command(OUTPUT ${own} DEPENDS tinyc_runtime
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:tinyc_runtime> ${own})
add_custom_target(tinyc_carried_own DEPENDS ${own})
add_dependencies(tinyc_carried tinyc_carried_own)
tinyc_carry(runtime_${CMAKE_SYSTEM_PROCESSOR} ${own})

find_program(TINYC_CROSS_CLANG clang++ HINTS ${LLVM_TOOLS_BINARY_DIR})
set(clang_libraries ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/lib)

# The routines that LLVM calls where a processor has no instruction.
find_library(TINYC_BUILTINS_ARCHIVE
  NAMES libclang_rt.builtins-${CMAKE_SYSTEM_PROCESSOR}.a libclang_rt.builtins.a libgcc.a
  HINTS ${clang_libraries} ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES}
  PATH_SUFFIXES linux ${LLVM_HOST_TRIPLE} REQUIRED)
tinyc_carry(builtins_${CMAKE_SYSTEM_PROCESSOR} ${TINYC_BUILTINS_ARCHIVE})

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  tinyc_has_headers(found aarch64-linux-gnu)
  if(found)
    tinyc_cross_compile(runtime_aarch64 aarch64 aarch64-linux-gnu
      ${portable_sources} ${aarch64_sources})
  else()
    message(STATUS "Leaving out --arch aarch64, which needs Clang and g++-aarch64-linux-gnu")
  endif()
endif()

tinyc_has_headers(found wasm32-wasi)
find_file(TINYC_WASI_LIBC libc.a PATHS /usr/lib/wasm32-wasi NO_DEFAULT_PATH)
find_file(TINYC_WASM_BUILTINS libclang_rt.builtins-wasm32.a PATHS ${clang_libraries}/wasi
  NO_DEFAULT_PATH)
if(found AND TINYC_WASI_LIBC AND TINYC_WASM_BUILTINS)
  tinyc_cross_compile(runtime_wasm32 wasm32 wasm32-wasi ${portable_sources} ${wasm32_sources})
  tinyc_cross_compile(exports_wasm32 wasm32 wasm32-wasi web/Exports.cpp web/MemoryFile.cpp)
  tinyc_carry(libc_wasm32 ${TINYC_WASI_LIBC})
  tinyc_carry(builtins_wasm32 ${TINYC_WASM_BUILTINS})
else()
  message(STATUS "Leaving out --arch wasm32, which needs Clang, wasi-libc, "
    "libc++-22-dev-wasm32 and libclang-rt-22-dev-wasm32")
endif()

tinyc_carry(interface_header ${CMAKE_CURRENT_SOURCE_DIR}/include/tinyc/runtime.h)
tinyc_carry(session_module ${CMAKE_CURRENT_SOURCE_DIR}/web/session.mjs)
