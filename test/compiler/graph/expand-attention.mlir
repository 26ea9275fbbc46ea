// RUN: tinyc-opt %s --expand-short-attention | FileCheck %s --check-prefixes=CHECK,SHORT
// RUN: tinyc-opt %s --expand-short-attention --expand-long-attention \
// RUN:   | FileCheck %s --check-prefixes=CHECK,BOTH

!short = tensor<2x256x4xf32>
!long = tensor<2x4099x4xf32>
tiny.state buffer @short : !short
tiny.state buffer @long : !long

// Each quarter of the queries meets only the keys up to its end.
// CHECK-LABEL: tiny.function predict
// CHECK: tiny.softmax {{.*}} : tensor<2x64x64xf32>
// CHECK: tiny.softmax {{.*}} : tensor<2x64x128xf32>
// CHECK: tiny.softmax {{.*}} : tensor<2x64x192xf32>
// CHECK: tiny.softmax {{.*}} : tensor<2x64x256xf32>
// CHECK-NOT: tiny.attention
tiny.function predict batch 1 {
  %x = tiny.read @short : !short
  %y:3 = tiny.attention %x, %x, %x {causal, scale = 0.5}
      : (!short, !short, !short) -> (!short, tensor<2x256xf32>, tensor<2x256xf32>)
  tiny.result output "y" %y#0 : !short
}

// A prime length takes nine blocks like any other, and 45 of their 81 pairs are visible.
// CHECK-LABEL: tiny.function evaluate
// SHORT: tiny.attention
// BOTH: tiny.scan length 45
// BOTH: tiny.unary exp {{.*}} : tensor<2x480x480xf32>
tiny.function evaluate batch 1 {
  %x = tiny.read @long : !long
  %y:3 = tiny.attention %x, %x, %x {causal, scale = 0.5}
      : (!long, !long, !long) -> (!long, tensor<2x4099xf32>, tensor<2x4099xf32>)
  tiny.result output "y" %y#0 : !long
}
