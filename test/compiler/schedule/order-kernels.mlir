// RUN: tinyc-opt %s --lower-to-nests --order-kernels | FileCheck %s

!v = tensor<8xf32>
!large = tensor<1024x1024xf32>
tiny.state parameter @a : !v
tiny.state parameter @b : !v
tiny.state buffer @large : !large

// An update waits for the loss, the faults and the old value's readers, and is then made in place.
// CHECK-LABEL: batch 1 {
// CHECK: kernel.reduce sum
// CHECK: kernel.reduce max
// CHECK: math.sqrt
// CHECK: %[[NEW:.*]] = kernel.nest
// CHECK-NEXT: kernel.load
// CHECK-NEXT: arith.negf
// CHECK-NOT: kernel.nest
// CHECK: tiny.write @a, %[[NEW]]
tiny.function step batch 1 {
  %a = tiny.read @a : !v
  %b = tiny.read @b : !v
  %new = tiny.unary neg %a : !v
  tiny.write @a, %new : !v
  %loss = tiny.reduce sum %b axes [0] : (!v) -> tensor<f32>
  %fault = tiny.reduce max %b axes [0] : (!v) -> tensor<f32>
  %roots = tiny.unary sqrt %a : !v
  tiny.result loss "loss" %loss : tensor<f32>
  tiny.result fault "bad" %fault : tensor<f32>
  tiny.result output "roots" %roots : !v
}

// In place, a flip would overwrite what it has yet to read.
// CHECK-LABEL: batch 2 {
// CHECK: %[[FLIPPED:.*]] = kernel.nest
// CHECK: %[[COPY:.*]] = kernel.nest
// CHECK-NEXT: kernel.load %[[FLIPPED]]
// CHECK: tiny.write @a, %[[COPY]]
tiny.function step batch 2 {
  %a = tiny.read @a : !v
  %flipped = tiny.slice %a axis 0 start 7 step -1 : (!v) -> !v
  tiny.write @a, %flipped : !v
}

// One large tensor is used up before the next is made.
// CHECK-LABEL: batch 3 {
// CHECK: arith.negf
// CHECK: kernel.reduce sum
// CHECK: math.sqrt
// CHECK: kernel.reduce max
tiny.function evaluate batch 3 {
  %x = tiny.read @large : !large
  %negated = tiny.unary neg %x : !large
  %roots = tiny.unary sqrt %x : !large
  %sum = tiny.reduce sum %negated axes [0, 1] : (!large) -> tensor<f32>
  %max = tiny.reduce max %roots axes [0, 1] : (!large) -> tensor<f32>
  tiny.result metric "sum" %sum : tensor<f32>
  tiny.result metric "max" %max : tensor<f32>
}
