find_package(nlohmann_json 3.11 REQUIRED)
find_package(ZLIB REQUIRED)
# Linked statically where it can be, so that the packages need not carry it.
find_library(TINYC_PT2_MINIZIP NAMES libminizip.a minizip REQUIRED)
find_path(TINYC_minizip_unzip_h_INCLUDE_DIR minizip/unzip.h REQUIRED)

tinyc_add_library(tinyc_pt2
  Alias.cpp
  Archive.cpp
  Import.cpp
  Interpreter.cpp
  Invocation.cpp
  OpTable.cpp
  Payloads.cpp
  Predictor.cpp
  Reader.cpp
  Sizes.cpp
  ops/Detection.cpp
  ops/Elementwise.cpp
  ops/Indexing.cpp
  ops/Losses.cpp
  ops/Moves.cpp
  ops/Norms.cpp
  ops/Products.cpp
  ops/Reductions.cpp
  ops/Sources.cpp
  ops/Special.cpp
  ops/Spectra.cpp
  ops/Views.cpp
  ops/Windows.cpp)
target_include_directories(tinyc_pt2 SYSTEM PRIVATE ${TINYC_minizip_unzip_h_INCLUDE_DIR})
target_link_libraries(tinyc_pt2
  PUBLIC tinyc_dsl
  PRIVATE tinyc_runtime nlohmann_json::nlohmann_json ${TINYC_PT2_MINIZIP} ZLIB::ZLIB)
