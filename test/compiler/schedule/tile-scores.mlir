// RUN: tinyc-opt %s --arch=x86-64-v3 --sample-rows --simplify-graph --lower-to-nests \
// RUN:   --inline-producers --tile-scores --mlir-print-local-scope \
// RUN:   | FileCheck %s --implicit-check-not='2x2048x2048'

!sequences = tensor<2x2048x16xf32>
!scores = tensor<2x2048x2048xf32>
#queries = affine_map<(b, i, j, e) -> (b, i, e)>
#keys = affine_map<(b, i, j, e) -> (b, j, e)>
#scores = affine_map<(b, i, j, e) -> (b, i, j)>
tiny.model "m" sampler sequential
tiny.source "x" : tensor<2048x16xf32>

// Nothing sums over the queries, so each tile of them is a task.
// CHECK-LABEL: tiny.function predict
// CHECK: kernel.launch tasks 128 rounds 1 -> tensor<2x2048x16xf32>
// CHECK: kernel.nest parallel [32, 2048] reducing [16] -> tensor<1x32x2048xf32>
// CHECK: math.exp
// CHECK: kernel.nest parallel [32, 16] reducing [2048] -> tensor<2x2048x16xf32>
tiny.function predict batch 2 {
  %x = tiny.input "x" : !sequences
  %s = tiny.contract %x, %x loops [2, 2048, 2048, 16] maps [#queries, #keys, #scores]
      : (!sequences, !sequences) -> !scores
  %p = tiny.softmax %s axis 2 : !scores
  %y = tiny.contract %p, %x loops [2, 2048, 2048, 16] maps [#scores, #keys, #queries]
      : (!scores, !sequences) -> !sequences
  tiny.result output "y" %y : !sequences
}

// One product sums over the queries, as the keys' gradient does. Two sequences would make too few
// tasks, so each has four, whose sums are added afterwards.
// CHECK-LABEL: tiny.function evaluate
// CHECK: %[[TILED:.*]]:2 = kernel.launch tasks 8 rounds 16
// CHECK: kernel.nest parallel [2048, 16] reducing [32] -> tensor<4x2x2048x16xf32
// CHECK: kernel.store {{.*}} -> (s1 mod 4, s0 floordiv 64, d0, d1)> [%arg1, %arg0] onto sum
// CHECK: kernel.nest parallel [2, 2048, 16] reducing [4]
// CHECK-NEXT: kernel.load %[[TILED]]#1
tiny.function evaluate batch 2 {
  %x = tiny.input "x" : !sequences
  %s = tiny.contract %x, %x loops [2, 2048, 2048, 16] maps [#queries, #keys, #scores]
      : (!sequences, !sequences) -> !scores
  %p = tiny.softmax %s axis 2 : !scores
  %y = tiny.contract %p, %x loops [2, 2048, 2048, 16] maps [#scores, #keys, #queries]
      : (!scores, !sequences) -> !sequences
  %z = tiny.contract %p, %x loops [2, 2048, 2048, 16] maps [#scores, #queries, #keys]
      : (!scores, !sequences) -> !sequences
  tiny.result output "y" %y : !sequences
  tiny.result output "z" %z : !sequences
}
