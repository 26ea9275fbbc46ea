# `tools/dev lint NAME` runs lint_NAME.

# A release's compatibility fixtures never change, so no linter has a say in them.
sources() {
  find compiler dialects frontends runtime samples test tools -path 'test/compatibility/*' -prune \
    -o -regextype egrep -regex ".*\.($1)" -print0
}

lint_format() {
  sources 'c|cpp|h' | xargs -0 clang-format-22 --dry-run -Werror
  "$python" -m ruff format --check .
}
lint_python() {
  "$python" -m ruff check .
  "$python" -m mypy frontends/python samples tools
}
lint_scripts() {
  build tinyc
  local page=$build/lint/web
  mkdir -p "$page"
  cp samples/web/*.mjs "$page"
  "$build/bin/tinyc" samples/web/digits.json -o "$page/digits.wasm"
  tsc --noEmit --allowJs --checkJs --strict --noUnusedLocals --target es2022 --module es2022 \
    runtime/web/session.mjs tools/bench/wasm.mjs "$page"/*.mjs
}
lint_shell() {
  shellcheck --external-sources --check-sourced .ci/run tools/{dev,fresh-root,dev.d/make-packages}
}
lint_tidy() {
  build all tidy_plugin
  local tidy=(clang-tidy-22 --load "$build/lib/libtidy_plugin.so" --quiet)
  [[ $("${tidy[@]}" tools/lint/canary.cxx -- 2>&1) == *bugprone-use-after-move* ]] ||
    die "clang-tidy missed the fault in tools/lint/canary.cxx"
  local foreign='^runtime/(web/|platform/(Arm|Was))'
  local flags=(-std=c++20 -I. -Iruntime/include -Wno-deprecated)
  sources 'c|cpp' | grep -zvE "$foreign" | xargs -0 -n 1 -P "$jobs" "${tidy[@]}" -p "$build"
  "${tidy[@]}" runtime/platform/Arm.cpp -- --target=aarch64-linux-gnu "${flags[@]}"
  "${tidy[@]}" runtime/platform/Was*.cpp runtime/web/*.cpp -- --target=wasm32-wasi "${flags[@]}"
}
