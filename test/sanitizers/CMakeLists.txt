# The runtime and the runner, built once more under the sanitizers. Nothing here is part of `all`.

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

set(TINYC_SANITIZE -fsanitize=address,undefined -fno-sanitize-recover=all)

# tinyc_add_instrumented(<target> <original>): a static library of the original's sources, with
# ASan, UBSan, assertions, and the coverage counters that guide a fuzzer.
function(tinyc_add_instrumented target original)
  get_target_property(folder ${original} SOURCE_DIR)
  get_target_property(sources ${original} SOURCES)
  list(TRANSFORM sources PREPEND ${folder}/ REGEX "^[^/]")
  add_library(${target} STATIC ${sources})
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(${target} PUBLIC $<TARGET_PROPERTY:${original},INCLUDE_DIRECTORIES>)
  target_compile_definitions(${target} PRIVATE $<TARGET_PROPERTY:${original},COMPILE_DEFINITIONS>)
  target_compile_options(${target} PRIVATE $<TARGET_PROPERTY:${original},COMPILE_OPTIONS>
    ${TINYC_SANITIZE} -fsanitize=fuzzer-no-link -O1 -gline-tables-only -w
    -UNDEBUG -D_GLIBCXX_ASSERTIONS)
  target_link_options(${target} INTERFACE ${TINYC_SANITIZE})
endfunction()

tinyc_add_instrumented(instrumented_runtime tinyc_runtime)

tinyc_add_instrumented(instrumented_runner tinyc-run)
target_precompile_headers(instrumented_runner PRIVATE
  $<TARGET_PROPERTY:tinyc-run,PRECOMPILE_HEADERS>)
get_target_property(libraries tinyc-run LINK_LIBRARIES)
list(TRANSFORM libraries REPLACE ^tinyc_runtime$ instrumented_runtime)
target_link_libraries(instrumented_runner PRIVATE ${libraries})

add_library(transplant STATIC Transplant.cpp)
target_link_libraries(transplant PUBLIC instrumented_runtime)
target_compile_options(transplant PRIVATE -Wno-missing-field-initializers)

# ---- The programs of `tools/dev test sanitizers` ----

add_custom_target(sanitized)

# With `bin` beside it, this folder can stand for the build folder in pytest's tests.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin/tinyc ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tinyc SYMBOLIC)

# tinyc_add_sanitized(<target> <library> <source>...)
function(tinyc_add_sanitized target library)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE ${library})
  add_dependencies(sanitized ${target})
endfunction()

tinyc_add_sanitized(sanitized_runner instrumented_runner Defaults.cpp)
set_target_properties(sanitized_runner PROPERTIES OUTPUT_NAME tinyc-run)

# The usual tests' own objects, on the instrumented runtime.
add_library(session_harness OBJECT Models.cpp)
target_link_libraries(session_harness PUBLIC transplant GTest::gtest_main GTest::gmock)
target_link_options(session_harness INTERFACE
  LINKER:--wrap=classifier_model,--wrap=accumulating_model,--wrap=whitener_model)

tinyc_add_sanitized(asan_cpu_test "session_harness;session_tests;classifier;accumulating;whitener"
  $<TARGET_OBJECTS:runtime_test> $<TARGET_OBJECTS:embedding_test>)
foreach(gpu vulkan cuda)
  tinyc_add_sanitized(asan_${gpu}_test
    "session_harness;classifier_${gpu};accumulating_${gpu};whitener_${gpu}"
    $<TARGET_OBJECTS:session_tests>)
endforeach()
add_dependencies(asan_cuda_test fake_cuda)

get_target_property(pool tinyc_runtime SOURCES)
list(FILTER pool INCLUDE REGEX ^platform/)
list(APPEND pool cpu/Quotas.cpp cpu/ThreadPool.cpp
  support/Error.cpp support/File.cpp support/Text.cpp)
list(TRANSFORM pool PREPEND ${PROJECT_SOURCE_DIR}/runtime/)
tinyc_add_sanitized(tsan_pool_test "tinyc_runtime_headers;GTest::gtest_main;GTest::gmock"
  ../runtime/ThreadPoolTest.cpp ${pool})
set_target_properties(tsan_pool_test PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(tsan_pool_test PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(tsan_pool_test PRIVATE -fsanitize=thread -O0 -gline-tables-only -w)
target_link_options(tsan_pool_test PRIVATE -fsanitize=thread)

add_subdirectory(fuzz)
