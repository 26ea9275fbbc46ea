find_package(nlohmann_json 3.11 REQUIRED)

tinyc_add_library(tinyc_json
  Arithmetic.cpp
  Attributes.cpp
  Builder.cpp
  Config.cpp
  DetectionOps.cpp
  Diagnostic.cpp
  Document.cpp
  Evaluator.cpp
  Expression.cpp
  Format.cpp
  Graph.cpp
  ImportOp.cpp
  IndexingOps.cpp
  Liveness.cpp
  Names.cpp
  NetworkOps.cpp
  OpTable.cpp
  Parser.cpp
  Paths.cpp
  Reader.cpp
  Schema.cpp
  Source.cpp
  TensorOps.cpp
  Training.cpp
  Type.cpp
  Value.cpp)
target_link_libraries(tinyc_json PRIVATE tinyc_dsl tinyc_pt2 nlohmann_json::nlohmann_json)
