// RUN: tinyc-opt %s --unroll-reductions --mlir-print-local-scope | FileCheck %s

tiny.state buffer @x : tensor<8x64xf32>

tiny.function step batch 1 {
  %x = tiny.read @x : tensor<8x64xf32>

  // CHECK: kernel.nest parallel [8] reducing []
  // CHECK-DAG: %[[A:.*]] = kernel.load %0 affine_map<(d0) -> (d0, 0)>
  // CHECK-DAG: %[[B:.*]] = kernel.load %0 affine_map<(d0) -> (d0, 1)>
  // CHECK: %[[SUM:.*]] = arith.addf %[[A]], %[[B]]
  // CHECK: kernel.store %[[SUM]]
  %short = kernel.nest parallel [8] reducing [2] -> tensor<8xf32> {
    %v = kernel.load %x affine_map<(i, k) -> (i, k)> : tensor<8x64xf32>
    %sum = kernel.reduce sum %v : f32
    kernel.store %sum to 0 affine_map<(i, k) -> (i)> : f32
  }

  // A masked point counts as the identity.
  // CHECK: kernel.nest parallel [8] reducing []
  // CHECK-DAG: %[[LOWEST:.*]] = arith.constant 0xFF800000
  // CHECK-DAG: %[[EXISTS:.*]] = kernel.within
  // CHECK: arith.select %[[EXISTS]], %{{.*}}, %[[LOWEST]]
  %padded = kernel.nest parallel [8] reducing [2] -> tensor<8xf32> {
    %exists = kernel.within affine_map<(i, k) -> (i + k - 1)> limit 8
    %v = kernel.load %x affine_map<(i, k) -> (i + k - 1, 0)> if %exists : tensor<8x64xf32>
    %max = kernel.reduce max %v if %exists : f32
    kernel.store %max to 0 affine_map<(i, k) -> (i)> : f32
  }

  // CHECK: kernel.nest parallel [8] reducing [64]
  %long = kernel.nest parallel [8] reducing [64] -> tensor<8xf32> {
    %v = kernel.load %x affine_map<(i, k) -> (i, k)> : tensor<8x64xf32>
    %sum = kernel.reduce sum %v : f32
    kernel.store %sum to 0 affine_map<(i, k) -> (i)> : f32
  }

  // CHECK: kernel.nest parallel [8, 64] reducing [2]
  // CHECK: kernel.dot
  %product = kernel.nest parallel [8, 64] reducing [2] -> tensor<8x64xf32> {
    %a = kernel.load %x affine_map<(i, j, k) -> (i, k)> : tensor<8x64xf32>
    %b = kernel.load %x affine_map<(i, j, k) -> (k, j)> : tensor<8x64xf32>
    %sum = kernel.dot %a, %b
    kernel.store %sum to 0 affine_map<(i, j, k) -> (i, j)> : f32
  }
}
