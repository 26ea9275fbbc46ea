// RUN: tinyc-opt %s --refine-loops --mlir-print-local-scope | FileCheck %s

tiny.state buffer @x : tensor<64x9xf32>

tiny.function step batch 1 {
  %x = tiny.read @x : tensor<64x9xf32>

  // CHECK: kernel.nest parallel [64, 9] reducing []
  // CHECK-NEXT: kernel.load %0 affine_map<(d0, d1) -> (d0, d1)>
  // CHECK-NEXT: kernel.store {{.*}} -> (d0 * 9 + d1)>
  %flat = kernel.nest parallel [576] reducing [] -> tensor<576xf32> {
    %v = kernel.load %x affine_map<(k) -> (k floordiv 9, k mod 9)> : tensor<64x9xf32>
    kernel.store %v to 0 affine_map<(k) -> (k)> : f32
  }

  // CHECK: kernel.nest parallel [] reducing [64, 9]
  %total = kernel.nest parallel [] reducing [576] -> tensor<f32> {
    %v = kernel.load %x affine_map<(k) -> (k floordiv 9, k mod 9)> : tensor<64x9xf32>
    %sum = kernel.reduce sum %v : f32
    kernel.store %sum to 0 affine_map<(k) -> ()> : f32
  }

  // Nine does not divide this loop.
  // CHECK: kernel.nest parallel [100] reducing []
  %start = kernel.nest parallel [100] reducing [] -> tensor<100xf32> {
    %v = kernel.load %x affine_map<(k) -> (k floordiv 9, k mod 9)> : tensor<64x9xf32>
    kernel.store %v to 0 affine_map<(k) -> (k)> : f32
  }
}
