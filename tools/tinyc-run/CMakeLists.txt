# The runner is also the front of every executable that tinyc emits, so it links nothing from LLVM,
# and where it can it carries its libraries along: such an executable then needs only libc.
option(TINYC_STATIC_RUNNER "Link tinyc-run's libraries statically where possible" ON)

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
if(TINYC_STATIC_RUNNER)
  list(PREPEND CMAKE_FIND_LIBRARY_SUFFIXES .a)
endif()
# Part of glibc, unless the headers of another come first, as in a conda environment.
find_package(Iconv REQUIRED GLOBAL)
find_library(TINYC_JPEG_LIBRARY jpeg REQUIRED)
find_library(TINYC_PNG_LIBRARY NAMES png16 png REQUIRED)
find_library(TINYC_ZLIB_LIBRARY z REQUIRED)
find_path(TINYC_JPEG_INCLUDE_DIR jpeglib.h REQUIRED)
find_path(TINYC_PNG_INCLUDE_DIR png.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp */*.cpp)
add_executable(tinyc-run ${sources})
target_include_directories(tinyc-run PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(tinyc-run SYSTEM PRIVATE
  ${TINYC_JPEG_INCLUDE_DIR} ${TINYC_PNG_INCLUDE_DIR})
target_compile_definitions(tinyc-run PRIVATE TINYC_VERSION="${PROJECT_VERSION}")
target_compile_options(tinyc-run PRIVATE -ffunction-sections $<$<CONFIG:Release>:-O1>
  $<$<CXX_COMPILER_ID:Clang>:-fpch-instantiate-templates>
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
target_precompile_headers(tinyc-run PRIVATE Precompiled.h)
# Only these have loops whose speed matters.
set_source_files_properties(data/Convert.cpp images/Resize.cpp support/Machine.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-ffp-contract=fast" SKIP_PRECOMPILE_HEADERS ON)

target_link_libraries(tinyc-run PRIVATE
  tinyc_runtime CLI11::CLI11 Iconv::Iconv nlohmann_json::nlohmann_json Threads::Threads
  ${TINYC_JPEG_LIBRARY} ${TINYC_PNG_LIBRARY} ${TINYC_ZLIB_LIBRARY} ${CMAKE_DL_LIBS})
target_link_options(tinyc-run PRIVATE LINKER:--gc-sections $<$<CONFIG:Release>:-s>
  $<$<BOOL:${TINYC_STATIC_RUNNER}>:-static-libstdc++ -static-libgcc>)

add_subdirectory(mpi)
