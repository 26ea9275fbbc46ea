// The whole pipeline leaves nothing but scheduled nests with places.

// RUN: tinyc %{models}/mnist.json --emit mlir -o %t.mlir
// RUN: tinyc-opt %t.mlir --compile | FileCheck %s --implicit-check-not=tiny.contract \
// RUN:   --implicit-check-not=tiny.grad --implicit-check-not=tiny.optimize \
// RUN:   --implicit-check-not=tiny.input --implicit-check-not="{{reducing \[[0-9, ]*\] (->|places)}}"

// CHECK: tiny.function init
// CHECK: tiny.function evaluate
// CHECK: tiny.function predict
// CHECK-NOT: tiny.rows "label"
// CHECK: tiny.function step
// CHECK: kernel.nest {{.*}} schedule <{{.*}}> places [
// CHECK: kernel.dot
