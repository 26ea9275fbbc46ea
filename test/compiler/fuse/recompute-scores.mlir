// RUN: tinyc-opt %s --sample-rows --lower-to-nests --recompute-scores | FileCheck %s

#backward = loc(fused<"backward">["gradient"])
!sequences = tensor<8x256x16xf32>
!scores = tensor<8x256x256xf32>
#queries = affine_map<(b, i, j, e) -> (b, i, e)>
#keys = affine_map<(b, i, j, e) -> (b, j, e)>
#scores = affine_map<(b, i, j, e) -> (b, i, j)>
tiny.model "m" sampler sequential
tiny.source "x" : tensor<256x16xf32>
tiny.state parameter @w : !sequences

// The backward pass multiplies the queries and keys again, and takes the exponential again.
// CHECK-LABEL: tiny.function step
// CHECK: kernel.dot
// CHECK: math.exp
// CHECK: kernel.reduce sum
// CHECK: %[[SCORES:.*]] = kernel.nest parallel [8, 256, 256] reducing [16]
// CHECK: %[[WEIGHTS:.*]] = kernel.nest
// CHECK-NEXT: kernel.load %[[SCORES]]
// CHECK-NEXT: math.exp
// CHECK: kernel.load %[[WEIGHTS]]
tiny.function step batch 8 {
  %x = tiny.input "x" : !sequences
  %s = tiny.contract %x, %x loops [8, 256, 256, 16] maps [#queries, #keys, #scores]
      : (!sequences, !sequences) -> !scores
  %p = tiny.unary exp %s : !scores
  %loss = tiny.reduce sum %p axes [0, 1, 2] : (!scores) -> tensor<f32>
  %late = tiny.contract %p, %x loops [8, 256, 256, 16] maps [#scores, #keys, #queries]
      : (!scores, !sequences) -> !sequences loc(#backward)
  tiny.write @w, %late : !sequences
  tiny.result loss "loss" %loss : tensor<f32>
}

// A product with a weight is a layer, whose output is kept.
// CHECK-LABEL: tiny.function evaluate
// CHECK: math.exp
// CHECK-NOT: math.exp
tiny.function evaluate batch 8 {
  %x = tiny.input "x" : !sequences
  %w = tiny.read @w : !sequences
  %s = tiny.contract %x, %w loops [8, 256, 256, 16] maps [#queries, #keys, #scores]
      : (!sequences, !sequences) -> !scores
  %p = tiny.unary exp %s : !scores
  %loss = tiny.reduce sum %p axes [0, 1, 2] : (!scores) -> tensor<f32>
  %late = tiny.contract %p, %x loops [8, 256, 256, 16] maps [#scores, #keys, #queries]
      : (!scores, !sequences) -> !sequences loc(#backward)
  tiny.result output "late" %late : !sequences
  tiny.result loss "loss" %loss : tensor<f32>
}
