// RUN: tinyc-opt %s --mlir-print-local-scope | FileCheck %s
// RUN: tinyc-opt %s --mlir-print-op-generic | tinyc-opt --mlir-print-local-scope | FileCheck %s
// RUN: tinyc-opt %s --verify-roundtrip

%x = tiny.constant dense<1.0> : tensor<16x8xf32>

// CHECK: kernel.nest parallel [16, 8] reducing [3]
// CHECK-SAME: schedule <tasks [0 by 8] levels [0 by 4, 1 by 8, 2 by 1] vector 1 lanes 8 rows 0 unroll 3>
// CHECK-SAME: places [#kernel.place<workspace + 64>, #kernel.place<state + 0>]
// CHECK-SAME: -> tensor<16x8xf32, #kernel.strides<1, 16>>, tensor<16x8xf32> {
%sums, %maxima = kernel.nest parallel [16, 8] reducing [3]
    schedule <tasks [0 by 8] levels [0 by 4, 1 by 8, 2 by 1] vector 1 lanes 8 rows 0 unroll 3>
    places [#kernel.place<workspace + 64>, #kernel.place<state + 0>]
    -> tensor<16x8xf32, #kernel.strides<1, 16>>, tensor<16x8xf32> {
  // CHECK: %[[EXISTS:.*]] = kernel.within affine_map<(d0, d1, d2) -> (d0 + d2 - 1)> limit 16
  %exists = kernel.within affine_map<(i, j, k) -> (i + k - 1)> limit 16
  // CHECK: %[[V:.*]] = kernel.load %0 affine_map<(d0, d1, d2) -> (d0 + d2 - 1, d1)> if %[[EXISTS]]
  %v = kernel.load %x affine_map<(i, j, k) -> (i + k - 1, j)> if %exists : tensor<16x8xf32>
  // CHECK: kernel.dot %[[V]], %[[V]] if %[[EXISTS]]
  %sum = kernel.dot %v, %v if %exists
  // CHECK: %[[MAX:.*]] = kernel.reduce max %[[V]] if %[[EXISTS]] : f32
  %max = kernel.reduce max %v if %exists : f32
  kernel.store %sum to 0 affine_map<(i, j, k) -> (i, j)> : f32
  // CHECK: kernel.store %[[MAX]] to 1 affine_map<(d0, d1, d2) -> (d0, d1)> : f32
  kernel.store %max to 1 affine_map<(i, j, k) -> (i, j)> : f32
}

// CHECK: kernel.nest parallel [] reducing [16] schedule <tasks [] levels [0 by 1]> -> tensor<16xf32>
%scattered = kernel.nest parallel [] reducing [16] schedule <tasks [] levels [0 by 1]>
    -> tensor<16xf32> {
  // CHECK: %[[PLACE:.*]] = kernel.index affine_map<(d0) -> (d0)>
  %place = kernel.index affine_map<(k) -> (k)>
  %size = arith.constant 16 : i64
  // CHECK: %[[ROW:.*]] = kernel.shuffle %[[PLACE]] of %c16_i64 key %c16_i64
  %row = kernel.shuffle %place of %size key %size
  // CHECK: %[[V:.*]] = kernel.load %0 affine_map<(d0)[s0] -> (s0, 0)> [%[[ROW]]] : tensor<16x8xf32>
  %v = kernel.load %x affine_map<(k)[s] -> (s, 0)> [%row] : tensor<16x8xf32>
  // CHECK: kernel.scatter sum %[[V]] axis 0 affine_map<(d0)[s0] -> (s0)> [%[[ROW]]]
  kernel.scatter sum %v axis 0 affine_map<(k)[s] -> (s)> [%row] : f32
}

// CHECK: kernel.launch tasks 4 rounds 2 -> tensor<4xf32> {
// CHECK-NEXT: ^bb0(%[[TASK:.*]]: i64, %{{.*}}: i64):
%partials = kernel.launch tasks 4 rounds 2 -> tensor<4xf32> {
^bb0(%task: i64, %slice: i64):
  %part = kernel.nest parallel [] reducing [2] -> tensor<4xf32> {
    %v = kernel.load %x affine_map<(k)[s] -> (k + s * 2, 0)> [%slice] : tensor<16x8xf32>
    %sum = kernel.reduce sum %v : f32
    // CHECK: kernel.store %{{.*}} to 0 affine_map<(d0)[s0] -> (s0)> [%[[TASK]]] onto sum : f32
    kernel.store %sum to 0 affine_map<(k)[s] -> (s)> [%task] onto sum : f32
  }
  // CHECK: kernel.yield %{{.*}} : tensor<4xf32>
  kernel.yield %part : tensor<4xf32>
}
