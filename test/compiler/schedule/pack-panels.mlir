// RUN: tinyc-opt %s --bf16 --arch x86-64-v4-amx --lower-to-nests --choose-storage --schedule-nests \
// RUN:   --pack-panels --mlir-print-local-scope | FileCheck %s

!many = tensor<8192x256xf32>
!few = tensor<32x256xf32>
!weight = tensor<256x256xf32>
tiny.state parameter @w : !weight
tiny.state parameter @many : !many
tiny.state parameter @few : !few

// Many tasks would pack the weight, so it gets a copy, in strips of 32 columns and pairs of terms.
// CHECK: %[[COPY:.*]] = kernel.nest parallel [256, 256] reducing [] {{.*}} matrix 0> -> tensor<1x8x128x32x2xbf16>
// CHECK: kernel.nest parallel [8192, 256] reducing [256] {{.*}} lanes 16 matrix
// CHECK: kernel.load %[[COPY]] affine_map<(d0, d1, d2) -> (0, d1 floordiv 32, d2 floordiv 2, d1 mod 32, d2 mod 2)>
// Each task has columns of its own here, and packs them once.
// CHECK-NOT: reducing []
// CHECK: kernel.nest parallel [32, 256] reducing [256] {{.*}} pack 1 matrix
tiny.function predict batch 1 {
  %w = tiny.read @w : !weight
  %many = tiny.read @many : !many
  %few = tiny.read @few : !few
  %y = tiny.contract %many, %w loops [8192, 256, 256] maps [affine_map<(i, j, k) -> (i, k)>,
      affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>] : (!many, !weight) -> !many
  %z = tiny.contract %few, %w loops [32, 256, 256] maps [affine_map<(i, j, k) -> (i, k)>,
      affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>] : (!few, !weight) -> !few
  tiny.result output "y" %y : !many
  tiny.result output "z" %z : !few
}
