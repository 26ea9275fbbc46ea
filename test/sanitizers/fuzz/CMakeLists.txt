# The libFuzzer programs of `tools/dev fuzz`.

# tinyc_add_fuzzer(<name> <source> <library>...) makes fuzz_<name>.
function(tinyc_add_fuzzer name source)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_compile_options(fuzz_${name} PRIVATE -O1)
endfunction()

tinyc_add_fuzzer(idx Idx.cpp instrumented_runner)
tinyc_add_fuzzer(numpy Numpy.cpp instrumented_runner)
tinyc_add_fuzzer(picture Picture.cpp instrumented_runner)
tinyc_add_fuzzer(safetensors Safetensors.cpp instrumented_runner)
tinyc_add_fuzzer(table Table.cpp instrumented_runner)

tinyc_add_model(resumable resumable.json)
tinyc_add_fuzzer(checkpoint Checkpoint.cpp instrumented_runner transplant resumable)

# Of the compiler, only the front ends and the tuning file's reader are instrumented.
tinyc_add_instrumented(instrumented_dsl tinyc_dsl)
tinyc_add_instrumented(instrumented_json tinyc_json)
tinyc_add_instrumented(instrumented_pt2 tinyc_pt2)
tinyc_add_instrumented(instrumented_tuning tinyc_tune)
set_target_properties(instrumented_tuning PROPERTIES SOURCES
  "${PROJECT_SOURCE_DIR}/compiler/tune/TuningFile.cpp;${PROJECT_SOURCE_DIR}/dialects/kernel/Kernel.cpp")
target_precompile_headers(instrumented_dsl PRIVATE ${PROJECT_SOURCE_DIR}/dialects/Precompiled.h)
add_dependencies(instrumented_dsl tinyc_tiny_tablegen tinyc_kernel_tablegen)
foreach(target instrumented_json instrumented_pt2 instrumented_tuning)
  target_precompile_headers(${target} REUSE_FROM instrumented_dsl)
endforeach()

target_link_libraries(instrumented_pt2 PRIVATE
  instrumented_dsl tinyc_dialects instrumented_runtime ${TINYC_PT2_MINIZIP} z)
tinyc_add_fuzzer(archive "Archive.cpp;MutateJson.cpp" instrumented_pt2)
tinyc_add_fuzzer(model "Model.cpp;MutateJson.cpp" instrumented_json instrumented_pt2)
tinyc_add_fuzzer(tuning "Tuning.cpp;MutateJson.cpp" instrumented_tuning tinyc_passes tinyc_support)
foreach(target fuzz_archive fuzz_model fuzz_tuning)
  target_link_libraries(${target} PRIVATE tinyc_mlir)
  target_sources(${target} PRIVATE BesideMlir.cpp)
endforeach()
