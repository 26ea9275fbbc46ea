# The installed tree, which can be moved as a whole, and its CMake package. The package's names also
# work inside this project, so that the samples are written as a user would write them.

include(CMakePackageConfigHelpers)
include(${CMAKE_CURRENT_LIST_DIR}/AddModel.cmake)

# The DSL with the whole compiler behind it, so that a user's build needs to know nothing of MLIR.
add_library(tinyc_shared SHARED $<TARGET_OBJECTS:tinyc_dsl> $<TARGET_OBJECTS:tinyc_dsl_compile>
  $<TARGET_OBJECTS:tinyc_pt2>)
target_link_libraries(tinyc_shared PRIVATE tinyc_dsl_compile tinyc_pt2 PUBLIC tinyc_runtime_headers)
target_include_directories(tinyc_shared INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/frontends/dsl/include>)
target_compile_features(tinyc_shared INTERFACE cxx_std_20)
set(exports ${CMAKE_CURRENT_LIST_DIR}/libtinyc.map)
target_link_options(tinyc_shared PRIVATE LINKER:--version-script=${exports})
# The DSL keeps its source interface, but a new minor release needs a program built again.
set_target_properties(tinyc_shared PROPERTIES OUTPUT_NAME tinyc LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_target_properties(tinyc tinyc-opt tinyc_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

# Installs a target, and calls it tinyc::<name> both here and in the package.
function(tinyc_export target name)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "EXECUTABLE")
    add_executable(tinyc::${name} ALIAS ${target})
  else()
    add_library(tinyc::${name} ALIAS ${target})
  endif()
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT tinyc RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
endfunction()

tinyc_export(tinyc compiler)
tinyc_export(tinyc-run runner)
tinyc_export(tinyc_runtime_headers runtime)
tinyc_export(tinyc_shared tinyc)

install(TARGETS tinyc-opt RUNTIME DESTINATION bin)
install(DIRECTORY runtime/include/ frontends/dsl/include/ DESTINATION include)
install(DIRECTORY samples DESTINATION share/tinyc PATTERN __pycache__ EXCLUDE)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/tinyc)
install(DIRECTORY docs DESTINATION share/doc/tinyc)

write_basic_package_version_file(tinycConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT tinyc NAMESPACE tinyc:: FILE tinycTargets.cmake DESTINATION lib/cmake/tinyc)
install(FILES cmake/tinycConfig.cmake cmake/AddModel.cmake
  ${PROJECT_BINARY_DIR}/tinycConfigVersion.cmake DESTINATION lib/cmake/tinyc)
