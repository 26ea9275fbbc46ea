# `tools/dev test NAME` runs test_NAME.

against_pytorch() { "$python" "test/conformance/$1" --bin "$build/bin" --jobs "$jobs" "${@:2}"; }
# The long suites run a seeded part of their cases, unless TINYC_SLOW_TESTS is set.
slice=--share=0.2
[[ -z ${TINYC_SLOW_TESTS:-} ]] || slice=--share=1

test_lit() { "$llvm/lit" -sv -j "$jobs" "$build/test"; }
test_unit() { ctest --test-dir "$build" -j "$jobs" --output-on-failure --no-tests=error; }
# Beside another worker, PyTorch's threads would spend most of their time waiting for each other.
test_pytest() { OMP_NUM_THREADS=1 "$python" -m pytest -q -n "$jobs" --dist loadfile; }
test_conformance() {
  against_pytorch check.py "$slice"
  against_pytorch check.py --flags=-O0 nets
}
test_bf16() {
  local share=--share=0.1
  [[ -z ${TINYC_SLOW_TESTS:-} ]] || share=--share=1
  against_pytorch check.py --autocast --flags='--precision bf16' "$share" \
    nets layers wide recipes state loops
  against_pytorch check.py --autocast --flags='--precision bf16 --arch simulated-amx' "$share" \
    nets ops attention batches
}
on_stand_in() {
  TINYC_PTXAS='' against_pytorch check.py --flags="--target cuda --precision $1" \
    --launcher="env LD_LIBRARY_PATH='$build/test/fake-cuda'" "${@:2}"
}
test_cuda() {
  local contractions=('ops/matmul*' 'ops/linear*' 'ops/conv*' 'ops/attention*' 'attention/head_[68]*')
  on_stand_in f32 "$slice" nets ops edges recipes loops state indexing resampling \
    attention
  on_stand_in tf32 --loosen 20 "${contractions[@]}"
  on_stand_in bf16 --autocast "${contractions[@]}" 'nets/[cmr]*'
}
# All the cases take lavapipe too long, most of it to compile shaders.
test_vulkan() {
  local lavapipe=(/usr/share/vulkan/icd.d/lvp_icd*.json)
  [[ -f ${lavapipe[0]} ]] || { say "skipped: it needs Mesa's lavapipe" && return; }
  VK_ICD_FILENAMES=${lavapipe[0]} against_pytorch check.py --flags='--target vulkan' "$slice" \
    edges 'nets/[bcl]*' 'ops/c*' 'loops/[gs]*' 'state/*adam' 'indexing/[st]*' \
    attention/long_causal_key_mask 'attention/head*'
}
test_arm() {
  [[ -x $build/aarch64/bin/tinyc-run ]] || { say "skipped: it needs Debian" && return; }
  local share=--share=0.1 runner="qemu-aarch64 -L /usr/aarch64-linux-gnu $build/aarch64/bin/tinyc-run"
  [[ -z ${TINYC_SLOW_TESTS:-} ]] || share=--share=1
  against_pytorch check.py --runner="$runner" --flags='--arch aarch64' "$share" nets ops recipes
  against_pytorch check.py --runner="$runner" --flags='--arch aarch64-bf16 --precision bf16' \
    --autocast "$share" nets 'ops/conv*'
}
test_wasm() {
  [[ -f $build/carried/runtime_wasm32.a ]] || { say "skipped: it needs wasi-libc" && return; }
  against_pytorch check.py --runner='node test/support/runner.mjs' --flags='--emit wasm' "$slice" \
    nets ops recipes
}
test_property() {
  against_pytorch fuzz.py --shrink --count 20
  against_pytorch fuzz.py --shrink --count 5 --seed 30 --flags='--arch x86-64-v2'
  against_pytorch fuzz.py --shrink --count 5 --large
}
test_sanitizers() {
  build sanitized
  local folder=$build/test/sanitizers lavapipe=(/usr/share/vulkan/icd.d/lvp_icd*.json)
  "$folder/bin/tsan_pool_test" --gtest_brief=1
  "$folder/bin/asan_cpu_test" --gtest_brief=1
  LD_LIBRARY_PATH=$build/test/fake-cuda "$folder/bin/asan_cuda_test" --gtest_brief=1
  # Lavapipe never frees a block that one of its globals holds, so it must stay loaded.
  [[ ! -f ${lavapipe[0]} ]] || VK_ICD_FILENAMES=${lavapipe[0]} LD_PRELOAD=libvulkan_lvp.so \
    "$folder/bin/asan_vulkan_test" --gtest_brief=1
  # That one test measures memory, of which ASan takes its share.
  TINYC_BUILD_DIR=$folder "$python" -m pytest -q -n "$jobs" --dist loadfile -k 'not is_mapped' \
    test/tools/tinyc-run/test_{arrays,tables,cells,images,pixels,masks,loading,checkpoints}.py
}

fuzz() {
  local folder=$build/test/sanitizers names=() options=() word
  for word; do
    if [[ $word == -* ]]; then options+=("$word"); else names+=("$word"); fi
  done
  ((${#names[@]})) || names=(idx numpy picture safetensors checkpoint table model archive tuning)
  need_pytorch
  build tinyc tinyc-run "${names[@]/#/fuzz_}"
  for word in "${names[@]}"; do
    say "fuzz $word"
    PYTHONPATH=$root/test:$root/frontends/python "$python" "$root/test/sanitizers/fuzz/seeds.py" \
      "$word" "$folder/corpus/$word"
    "$folder/bin/fuzz_$word" "$folder/corpus/$word" -artifact_prefix="$folder/$word-" \
      -max_total_time=600 -max_len=16384 -rss_limit_mb=2048 -timeout=60 -close_fd_mask=2 \
      "${options[@]}"
  done
}
