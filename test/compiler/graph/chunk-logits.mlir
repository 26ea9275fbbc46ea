// RUN: tinyc-opt %s --differentiate --chunk-logits | FileCheck %s

#x = affine_map<(i, j, k) -> (i, k)>
#w = affine_map<(i, j, k) -> (j, k)>
#y = affine_map<(i, j, k) -> (i, j)>
!rows = tensor<2048x16xf32>
!weight = tensor<8192x16xf32>
!scores = tensor<2048x8192xf32>
tiny.state buffer @x : !rows
tiny.state parameter @w : !weight

// The loop carries the weight's gradient, and has each of the three products once.
// CHECK-LABEL: tiny.function step
// CHECK-NOT: tensor<2048x8192xf32>
// CHECK: tiny.scan length 4
// CHECK: tiny.softmax log {{.*}} : tensor<512x8192xf32>
// CHECK-COUNT-2: tiny.contract {{.*}} loops [512, 8192, 16]
// CHECK-NOT: tiny.contract
tiny.function step batch 1 {
  %x = tiny.read @x : !rows
  %w = tiny.read @w : !weight
  %scores = tiny.contract %x, %w loops [2048, 8192, 16] maps [#x, #w, #y] : (!rows, !weight) -> !scores
  %logs = tiny.softmax log %scores axis 1 : !scores
  %loss = tiny.reduce sum %logs axes [0, 1] : (!scores) -> tensor<f32>
  %dx, %dw = tiny.grad %loss : tensor<f32> wrt %x, %w : !rows, !weight
  tiny.write @x, %dx : !rows
  tiny.write @w, %dw : !weight
}

// Scores that are a result must exist.
// CHECK-LABEL: tiny.function predict
// CHECK-NOT: tiny.scan
tiny.function predict batch 1 {
  %x = tiny.read @x : !rows
  %w = tiny.read @w : !weight
  %scores = tiny.contract %x, %w loops [2048, 8192, 16] maps [#x, #w, #y] : (!rows, !weight) -> !scores
  %logs = tiny.softmax log %scores axis 1 : !scores
  tiny.result output "y" %logs : !scores
}
