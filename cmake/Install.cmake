# The installed tree, which can be moved as a whole, and its CMake package. The package's names also
# work inside this project, so that the samples are written as a user would write them.

include(CMakePackageConfigHelpers)
include(${CMAKE_CURRENT_LIST_DIR}/AddModel.cmake)

add_executable(tinyc::tinyc ALIAS tinyc)
add_executable(tinyc::tinyc-run ALIAS tinyc-run)
add_library(tinyc::runtime ALIAS tinyc_runtime_headers)
set_target_properties(tinyc_runtime_headers PROPERTIES EXPORT_NAME runtime)
set_target_properties(tinyc PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS tinyc tinyc-run tinyc_runtime_headers EXPORT tinyc
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(DIRECTORY runtime/include/ frontends/dsl/include/ DESTINATION include)
install(DIRECTORY samples/models DESTINATION share/tinyc)

write_basic_package_version_file(tinycConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT tinyc NAMESPACE tinyc:: FILE tinycTargets.cmake DESTINATION lib/cmake/tinyc)
install(FILES cmake/tinycConfig.cmake cmake/AddModel.cmake
  ${PROJECT_BINARY_DIR}/tinycConfigVersion.cmake DESTINATION lib/cmake/tinyc)
