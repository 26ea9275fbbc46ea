// RUN: tinyc-opt %s --lower-to-nests --pad-strides --mlir-print-local-scope | FileCheck %s

// Rows 4 KiB apart get a cache line between them. Other rows need none.
// CHECK: tiny.state parameter @a : tensor<8x1024xf32, #kernel.strides<1040, 1>>
// CHECK: tiny.state parameter @b : tensor<1024x24xf32>{{$}}
// CHECK: tiny.state parameter @streamed : tensor<8x1024xf32>{{$}}
tiny.state parameter @a : tensor<8x1024xf32>
tiny.state parameter @b : tensor<1024x24xf32>
tiny.state parameter @streamed : tensor<8x1024xf32>

// CHECK: tiny.read @a : tensor<8x1024xf32, #kernel.strides<1040, 1>>
tiny.function predict batch 1 {
  %a = tiny.read @a : tensor<8x1024xf32>
  %b = tiny.read @b : tensor<1024x24xf32>
  %y = tiny.contract %a, %b loops [8, 24, 1024] maps [affine_map<(i, j, k) -> (i, k)>,
      affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>]
      : (tensor<8x1024xf32>, tensor<1024x24xf32>) -> tensor<8x24xf32>
  %streamed = tiny.read @streamed : tensor<8x1024xf32>
  tiny.result output "y" %y : tensor<8x24xf32>
  tiny.result output "streamed" %streamed : tensor<8x1024xf32>
}

// CHECK: tiny.write @a, %{{.*}} : tensor<8x1024xf32, #kernel.strides<1040, 1>>
tiny.function init batch 1 {
  %ones = tiny.constant dense<1.0> : tensor<8x1024xf32>
  tiny.write @a, %ones : tensor<8x1024xf32>
}
