tinyc_add_library(tinyc_report Kernels.cpp Nodes.cpp Report.cpp)
target_link_libraries(tinyc_report PRIVATE tinyc_passes tinyc_tune)

set(assets page.css page.html page.js)
list(TRANSFORM assets PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_source_files_properties(Report.cpp PROPERTIES
  OBJECT_DEPENDS "${assets}" COMPILE_DEFINITIONS TINYC_REPORT_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
