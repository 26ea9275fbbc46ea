tinyc_add_library(tinyc_targets Math.cpp RuntimePlace.cpp Shuffle.cpp TargetBuilder.cpp)
target_link_libraries(tinyc_targets PRIVATE tinyc_passes)
