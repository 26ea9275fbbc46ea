// RUN: tinyc-opt %s --lower-to-nests --rematerialize | FileCheck %s

#backward = loc(fused<"backward">["gradient"])
!large = tensor<4096x4096xf32>
!small = tensor<4x4xf32>
tiny.state buffer @large : !large
tiny.state buffer @small : !small

// The backward pass reads x anyway, so it computes −x again.
// CHECK-LABEL: batch 1 {
// CHECK: arith.negf
// CHECK: kernel.reduce sum
// CHECK: %[[AGAIN:.*]] = kernel.nest
// CHECK-NEXT: kernel.load
// CHECK-NEXT: arith.negf
// CHECK: kernel.load %[[AGAIN]]
tiny.function step batch 1 {
  %x = tiny.read @large : !large
  %y = tiny.unary neg %x : !large
  %loss = tiny.reduce sum %y axes [0, 1] : (!large) -> tensor<f32>
  %late = tiny.binary mul %y, %x : !large loc(#backward)
  tiny.write @large, %late : !large
  tiny.result loss "loss" %loss : tensor<f32>
}

// CHECK-LABEL: batch 2 {
// CHECK: arith.negf
// CHECK-NOT: arith.negf
tiny.function step batch 2 {
  %x = tiny.read @small : !small
  %y = tiny.unary neg %x : !small
  %loss = tiny.reduce sum %y axes [0, 1] : (!small) -> tensor<f32>
  %late = tiny.binary mul %y, %x : !small loc(#backward)
  tiny.write @small, %late : !small
  tiny.result loss "loss" %loss : tensor<f32>
}
