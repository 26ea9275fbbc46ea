// RUN: tinyc-opt %s --hoist-slices | FileCheck %s

!tokens = tensor<4x9x16xf32>
!rows = tensor<36x16xf32>
!weight = tensor<16x16xf32>
tiny.state buffer @x : !tokens
tiny.state parameter @w : !weight

// One token of each sequence is every ninth row of the product.
// CHECK-LABEL: tiny.function predict
// CHECK: %[[X:.*]] = tiny.read @x
// CHECK: tiny.slice %[[X]] axis 1 start 2 step 1 {{.*}} -> tensor<4x1x16xf32>
// CHECK: tiny.contract {{.*}} loops [4, 16, 16]
// CHECK: tiny.softmax {{.*}} : tensor<4x1x16xf32>
// CHECK-NOT: tiny.slice
tiny.function predict batch 1 {
  %x = tiny.read @x : !tokens
  %w = tiny.read @w : !weight
  %rows = tiny.reshape %x : (!tokens) -> !rows
  %product = tiny.contract %rows, %w loops [36, 16, 16] maps [affine_map<(i, j, k) -> (i, k)>,
      affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>] : (!rows, !weight) -> !rows
  %tokens = tiny.reshape %product : (!rows) -> !tokens
  %shares = tiny.softmax %tokens axis 2 : !tokens
  %one = tiny.slice %shares axis 1 start 2 step 1 : (!tokens) -> tensor<4x1x16xf32>
  tiny.result output "y" %one : tensor<4x1x16xf32>
}

// A softmax needs all of its own axis, and a tensor with another reader stays whole.
// CHECK-LABEL: tiny.function evaluate
// CHECK: tiny.softmax {{.*}} : tensor<4x9x16xf32>
// CHECK: tiny.unary exp {{.*}} : tensor<4x9x16xf32>
tiny.function evaluate batch 1 {
  %x = tiny.read @x : !tokens
  %shares = tiny.softmax %x axis 1 : !tokens
  %one = tiny.slice %shares axis 1 start 0 step 1 : (!tokens) -> tensor<4x1x16xf32>
  %all = tiny.unary exp %x : !tokens
  %first = tiny.slice %all axis 1 start 0 step 1 : (!tokens) -> tensor<4x1x16xf32>
  tiny.result output "one" %one : tensor<4x1x16xf32>
  tiny.result output "first" %first : tensor<4x1x16xf32>
  tiny.result output "all" %all : !tokens
}
