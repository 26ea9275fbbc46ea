// RUN: tinyc-opt %s --lower-to-nests --coalesce-loops | FileCheck %s

!x = tensor<4x5x6xf32>
tiny.state buffer @x : !x

tiny.function step batch 1 {
  %x = tiny.read @x : !x
  // CHECK: kernel.nest parallel [120] reducing []
  %roots = tiny.unary sqrt %x : !x
  // Parallel and reducing loops stay apart.
  // CHECK: kernel.nest parallel [4] reducing [30]
  %sums = tiny.reduce sum %roots axes [1, 2] : (!x) -> tensor<4xf32>
  // The gaps between the rows keep the last loop apart.
  // CHECK: kernel.nest parallel [20, 5] reducing []
  %cut = tiny.slice %x axis 2 start 0 step 1 : (!x) -> tensor<4x5x5xf32>
  tiny.result output "sums" %sums : tensor<4xf32>
  tiny.result output "cut" %cut : tensor<4x5x5xf32>
}
