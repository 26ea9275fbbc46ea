// The first bucket starts before the backward pass ends, and none is awaited until it has.

// RUN: tinyc %{models}/mnist.json --emit mlir -o %t.mlir
// RUN: tinyc-opt %t.mlir --compile --arch=x86-64-v3 --mlir-print-debuginfo \
// RUN:   --mlir-print-local-scope | FileCheck %s

// One process sends nothing.
// CHECK-LABEL: tiny.function step
// CHECK-NOT: all_reduce

// CHECK-LABEL: tiny.function distributed step
// The ranks count their targets before the forward pass.
// CHECK-NOT: kernel.dot
// CHECK: kernel.wait_all_reduce
// CHECK-NOT: all_reduce
// CHECK: kernel.dot {{.*}}"grad(lin)"
// CHECK-NOT: kernel.dot {{.*}}"grad(c1)"
// CHECK: %[[FIRST:.*]] = kernel.start_all_reduce {{.*}}tensor<10x576xf32
// CHECK-NOT: kernel.wait_all_reduce
// CHECK: kernel.dot {{.*}}"grad(c2)"
// CHECK-NOT: kernel.wait_all_reduce
// CHECK: kernel.dot {{.*}}"grad(c1)"
// CHECK-NOT: kernel.wait_all_reduce
// CHECK: kernel.start_all_reduce {{.*}}tensor<32x1x5x5xf32
// CHECK: kernel.wait_all_reduce %[[FIRST]]
// CHECK-NOT: kernel.dot
