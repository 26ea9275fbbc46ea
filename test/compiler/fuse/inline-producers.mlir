// RUN: tinyc-opt %s --lower-to-nests --inline-producers --mlir-print-local-scope | FileCheck %s \
// RUN:   --implicit-check-not=kernel.nest

!m = tensor<64x64xf32>
tiny.state buffer @x : !m

// A view and an elementwise op move into the reduction that reads them.
// CHECK-LABEL: batch 1 {
// CHECK: %[[X:.*]] = tiny.read
// CHECK: kernel.nest parallel [64] reducing [64]
// CHECK-NEXT: kernel.load %[[X]] affine_map<(d0, d1) -> (d1, d0)>
// CHECK-NEXT: math.sqrt
// CHECK-NEXT: kernel.reduce sum
tiny.function predict batch 1 {
  %x = tiny.read @x : !m
  %roots = tiny.unary sqrt %x : !m
  %transposed = tiny.broadcast %roots axes [1, 0] : (!m) -> !m
  %y = tiny.reduce sum %transposed axes [1] : (!m) -> tensor<64xf32>
  tiny.result output "y" %y : tensor<64xf32>
}

// A product reads each element many times, so only the view moves into it.
// CHECK-LABEL: batch 2 {
// CHECK: %[[ROOTS:.*]] = kernel.nest parallel [64, 64] reducing []
// CHECK: math.sqrt
// CHECK: kernel.nest parallel [64, 64] reducing [64]
// CHECK-NEXT: kernel.load %[[ROOTS]] affine_map<(d0, d1, d2) -> (d0, d2)>
// CHECK-NEXT: kernel.load %[[ROOTS]] affine_map<(d0, d1, d2) -> (d1, d2)>
// CHECK-NEXT: kernel.dot
tiny.function step batch 2 {
  %x = tiny.read @x : !m
  %roots = tiny.unary sqrt %x : !m
  %transposed = tiny.broadcast %roots axes [1, 0] : (!m) -> !m
  %y = tiny.contract %roots, %transposed loops [64, 64, 64] maps [affine_map<(i, j, k) -> (i, k)>,
      affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>] : (!m, !m) -> !m
  tiny.write @x, %y : !m
}

// A costly row that is broadcast is computed once.
// CHECK-LABEL: batch 3 {
// CHECK: %[[ROW:.*]] = kernel.nest parallel [64] reducing []
// CHECK: kernel.nest parallel [64, 64] reducing []
// CHECK: kernel.load %[[ROW]] affine_map<(d0, d1) -> (d1)>
tiny.state buffer @row : tensor<64xf32>
tiny.function step batch 3 {
  %x = tiny.read @x : !m
  %row = tiny.read @row : tensor<64xf32>
  %costly = tiny.unary tanh %row : tensor<64xf32>
  %spread = tiny.broadcast %costly axes [1] : (tensor<64xf32>) -> !m
  %y = tiny.binary mul %x, %spread : !m
  tiny.write @x, %y : !m
}
