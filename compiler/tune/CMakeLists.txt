find_package(nlohmann_json 3.11 REQUIRED)

tinyc_add_library(tinyc_tune
  Bench.cpp Jit.cpp Mutations.cpp Rules.cpp Search.cpp Tune.cpp TuneTiles.cpp TuningFile.cpp)
target_link_libraries(tinyc_tune PRIVATE
  tinyc_cpu tinyc_gpu tinyc_passes tinyc_runtime tinyc_support nlohmann_json::nlohmann_json)
