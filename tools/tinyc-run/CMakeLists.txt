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
# Each comes before those that it calls.
set(names minizip gd tiff webpdemux webp jpeg png z)
if(TINYC_STATIC_RUNNER)
  # A static libtiff brings its codecs' libraries along.
  list(APPEND names deflate lzma zstd)
endif()
foreach(name ${names})
  find_library(TINYC_${name}_LIBRARY ${name} REQUIRED)
  list(APPEND file_libraries ${TINYC_${name}_LIBRARY})
endforeach()
# A part of libwebp since its release 1.3.
find_library(TINYC_sharpyuv_LIBRARY sharpyuv)
if(TINYC_sharpyuv_LIBRARY)
  list(APPEND file_libraries ${TINYC_sharpyuv_LIBRARY})
endif()
foreach(header minizip/unzip.h gd.h tiffio.h webp/demux.h jpeglib.h png.h)
  string(MAKE_C_IDENTIFIER ${header} name)
  find_path(TINYC_${name}_INCLUDE_DIR ${header} REQUIRED)
  list(APPEND file_headers ${TINYC_${name}_INCLUDE_DIR})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp */*.cpp)
add_executable(tinyc-run ${sources})
target_include_directories(tinyc-run PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(tinyc-run SYSTEM PRIVATE ${file_headers})
target_compile_definitions(tinyc-run PRIVATE TINYC_VERSION="${PROJECT_VERSION}")
target_compile_options(tinyc-run PRIVATE -ffunction-sections $<$<CONFIG:Release>:-O1>
  $<$<CXX_COMPILER_ID:Clang>:-fpch-instantiate-templates>
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
target_precompile_headers(tinyc-run PRIVATE Precompiled.h)
# Only these have loops whose speed matters.
set_source_files_properties(data/Convert.cpp images/Appearance.cpp images/Resize.cpp
  support/Machine.cpp PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast" SKIP_PRECOMPILE_HEADERS ON)

target_link_libraries(tinyc-run PRIVATE
  tinyc_runtime CLI11::CLI11 Iconv::Iconv nlohmann_json::nlohmann_json Threads::Threads
  ${file_libraries} ${CMAKE_DL_LIBS})
target_link_options(tinyc-run PRIVATE LINKER:--gc-sections $<$<CONFIG:Release>:-s>
  $<$<BOOL:${TINYC_STATIC_RUNNER}>:-static-libstdc++ -static-libgcc>)

add_subdirectory(mpi)
