// RUN: tinyc-opt %s --lower-to-nests --assign-layouts --schedule-nests | FileCheck %s

!rows = tensor<512x1024xf32>
!weight = tensor<1024x1024xf32>
tiny.state parameter @w : !weight
tiny.state buffer @x : !rows

// Both products read the weight as it lies. The second transposes it as it packs.
// CHECK: kernel.nest parallel [512, 1024] reducing [1024] {{.*}} vector 1 {{.*}} pack 1>
// CHECK-NOT: reducing []
// CHECK: kernel.nest parallel [512, 1024] reducing [1024] {{.*}} vector 1 {{.*}} pack 2>
tiny.function step batch 512 {
  %x = tiny.read @x : !rows
  %w = tiny.read @w : !weight
  %y = tiny.contract %x, %w loops [512, 1024, 1024] maps [affine_map<(i, j, k) -> (i, k)>,
      affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>] : (!rows, !weight) -> !rows
  %z = tiny.contract %y, %w loops [512, 1024, 1024] maps [affine_map<(i, j, k) -> (i, k)>,
      affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>] : (!rows, !weight) -> !rows
  tiny.write @x, %z : !rows
}
