// RUN: tinyc-opt %s --lower-to-nests --recompute-blocks | FileCheck %s

#block = loc(fused<1>["block"])
#backward = loc(fused<"backward">["gradient"])
!x = tensor<4xf32>
tiny.state buffer @x : !x

// The sine is inside the block, and is computed again. The cosine leaves it, and is kept.
// CHECK: math.sin
// CHECK: math.cos
// CHECK: kernel.reduce sum
// CHECK: %[[AGAIN:.*]] = kernel.nest
// CHECK: math.sin
// CHECK-NOT: math.cos
// CHECK: kernel.load %[[AGAIN]]
tiny.function step batch 1 {
  %x = tiny.read @x : !x
  %inside = tiny.unary sin %x : !x loc(#block)
  %leaving = tiny.unary cos %inside : !x loc(#block)
  %loss = tiny.reduce sum %leaving axes [0] : (!x) -> tensor<f32>
  %late = tiny.binary mul %inside, %leaving : !x loc(#backward)
  tiny.write @x, %late : !x
  tiny.result loss "loss" %loss : tensor<f32>
}
