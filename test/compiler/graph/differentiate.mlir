// RUN: tinyc-opt %s --differentiate --mlir-print-local-scope | FileCheck %s \
// RUN:   --implicit-check-not=tiny.grad

tiny.source "x" : tensor<3xf32>
tiny.state parameter @w : tensor<3x5xf32>
tiny.state parameter @s : tensor<f32>

// A contraction's gradient is the same op with its maps exchanged. The input gets none.
// CHECK-LABEL: tiny.function step batch 4
// CHECK: %[[X:.*]] = tiny.input
// CHECK-NOT: -> tensor<4x3xf32>
// CHECK: %[[DW:.*]] = tiny.contract {{.*}}%[[X]]{{.*}} loops [4, 5, 3] {{.*}} -> (d2, d1)>] : {{.*}} -> tensor<3x5xf32>
// CHECK-NEXT: tiny.step_gradient @w, %[[DW]] :
tiny.function step batch 4 {
  %x = tiny.input "x" : tensor<4x3xf32>
  %w = tiny.read @w : tensor<3x5xf32>
  %y = tiny.contract %x, %w loops [4, 5, 3] maps [affine_map<(i, j, k) -> (i, k)>,
      affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>]
      : (tensor<4x3xf32>, tensor<3x5xf32>) -> tensor<4x5xf32>
  %loss = tiny.reduce sum %y axes [0, 1] : (tensor<4x5xf32>) -> tensor<f32>
  %dw = tiny.grad %loss : tensor<f32> wrt %w : tensor<3x5xf32>
  %g = tiny.step_gradient @w, %dw : tensor<3x5xf32>
}

// Two reads of a parameter are one variable, and its gradients add up: d(s + s) = 2.
// CHECK-LABEL: tiny.function step batch 1
// CHECK-NEXT: %[[TWO:.*]] = tiny.constant dense<2.000000e+00>
// CHECK-NEXT: tiny.step_gradient @s, %[[TWO]] :
tiny.function step batch 1 {
  %a = tiny.read @s : tensor<f32>
  %b = tiny.read @s : tensor<f32>
  %sum = tiny.binary add %a, %b : tensor<f32>
  %d = tiny.grad %sum : tensor<f32> wrt %b : tensor<f32>
  %g = tiny.step_gradient @s, %d : tensor<f32>
}

// CHECK-LABEL: tiny.function step batch 2
// CHECK-NEXT: %[[ZERO:.*]] = tiny.constant dense<0.000000e+00>
// CHECK-NEXT: tiny.step_gradient @s, %[[ZERO]] {unreached}
tiny.function step batch 2 {
  %s = tiny.read @s : tensor<f32>
  %cut = tiny.detach %s : tensor<f32>
  %d = tiny.grad %cut : tensor<f32> wrt %s : tensor<f32>
  %g = tiny.step_gradient @s, %d : tensor<f32>
}

// The second derivative of sin is −sin.
// CHECK-LABEL: tiny.function step batch 3
// CHECK-NEXT: %[[S:.*]] = tiny.read @s
// CHECK-NEXT: %[[SIN:.*]] = tiny.unary sin %[[S]]
// CHECK-NEXT: %[[NEGATED:.*]] = tiny.unary neg %[[SIN]]
// CHECK-NEXT: tiny.step_gradient @s, %[[NEGATED]] :
tiny.function step batch 3 {
  %s = tiny.read @s : tensor<f32>
  %y = tiny.unary sin %s : tensor<f32>
  %first = tiny.grad %y : tensor<f32> wrt %s : tensor<f32>
  %second = tiny.grad %first : tensor<f32> wrt %s : tensor<f32>
  %g = tiny.step_gradient @s, %second : tensor<f32>
}
