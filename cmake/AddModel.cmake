# tinyc_add_model(<target> <model> [SHARED] [NAME <name>] [ARCH <arch>...]
#                 [DEFINES <name>=<value>...] [OPTIONS <argument of tinyc>...])
#
# Compiles a model whenever it changes. Linking to <target> gives the library, static unless SHARED
# is set, and the header "<target>.h". The target's TINYC_LIBRARY property is the library's path.
function(tinyc_add_model target model)
  cmake_parse_arguments(PARSE_ARGV 2 arg SHARED NAME "ARCH;DEFINES;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "tinyc_add_model(${target}): unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  cmake_path(ABSOLUTE_PATH model NORMALIZE)
  list(TRANSFORM arg_NAME PREPEND --name=)
  list(TRANSFORM arg_ARCH PREPEND --arch=)
  list(TRANSFORM arg_DEFINES PREPEND -D)

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.tinyc")
  set(header "${folder}/${target}.h")
  if(arg_SHARED)
    set(library "${folder}/${target}.so")
  else()
    set(library "${folder}/${target}.a")
  endif()
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(OUTPUT "${library}" "${header}"
    COMMAND tinyc::compiler "${model}" -o "${library}"
            ${arg_NAME} ${arg_ARCH} ${arg_DEFINES} ${arg_OPTIONS}
    DEPENDS "${model}" tinyc::compiler
    COMMENT "Compiling the model ${target}" VERBATIM)

  add_library(${target} INTERFACE "${header}")
  set_target_properties(${target} PROPERTIES TINYC_LIBRARY "${library}")
  target_include_directories(${target} SYSTEM INTERFACE "${folder}")
  target_link_libraries(${target} INTERFACE tinyc::runtime)
  if(arg_SHARED)
    # Linked by name, the library is then found by name, and a host can be installed elsewhere.
    target_link_directories(${target} INTERFACE "${folder}")
    target_link_libraries(${target} INTERFACE "-l:${target}.so")
  else()
    target_link_libraries(${target} INTERFACE "${library}" m)
  endif()
  # Before glibc 2.34, these are not part of libc.
  target_link_libraries(${target} INTERFACE -pthread ${CMAKE_DL_LIBS})
endfunction()
