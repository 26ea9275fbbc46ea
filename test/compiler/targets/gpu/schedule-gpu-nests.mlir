// DEFINE: %{schedule} = tinyc-opt %s --arch vulkan --lower-to-nests --schedule-gpu-nests
// RUN: %{schedule} | sed -E 's/ : i64|array<i64:? ?//g' | FileCheck %s
// RUN: %{schedule} --O0 | FileCheck %s --check-prefix=PLAIN --implicit-check-not=tiling \
// RUN:   --implicit-check-not="lanes = 4"

// PLAIN-COUNT-7: map_reduce = {

!m = tensor<2048x2048xf32>
!v = tensor<2048xf32>
tiny.state buffer @m : !m
tiny.state buffer @v : !v
tiny.state buffer @odd : tensor<1001xf32>
tiny.state buffer @index : tensor<2048x2048xi64>

tiny.function predict batch 1 {
  // Each factor is copied 16 bytes at a time, the way that it lies in memory.
  // CHECK: tiling = {a = 0, a_along_k = true, a_lanes = 4, b_along_k = false, b_lanes = 4,
  // CHECK-SAME: batch = >, k = 2>, m = 0>, n = 1>,
  // CHECK-SAME: threads = 256, tile_k = 8, tile_m = 128, tile_n = 128}
  %m = tiny.read @m : !m
  %square = tiny.contract %m, %m loops [2048, 2048, 2048] maps [affine_map<(i, j, k) -> (i, k)>,
      affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>] : (!m, !m) -> !m
  tiny.result output "square" %square : !m

  // The factors trade places, so that n is contiguous in the result.
  // CHECK: tiling = {a = 1, a_along_k = false, a_lanes = 4, b_along_k = true, b_lanes = 4,
  %turned = tiny.contract %m, %m loops [2048, 2048, 2048] maps [affine_map<(i, j, k) -> (i, k)>,
      affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (j, i)>] : (!m, !m) -> !m
  tiny.result output "turned" %turned : !m

  // A matrix times a vector has nothing to reuse. Its teams run along the rows.
  // CHECK: map_reduce = {along_reduction = true, lanes = 4, {{.*}} team = 32, threads = 256, unroll = 4}
  %v = tiny.read @v : !v
  %image = tiny.contract %m, %v loops [2048, 2048] maps [affine_map<(i, k) -> (i, k)>,
      affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>] : (!m, !v) -> !v
  tiny.result output "image" %image : !v

  // CHECK: map_reduce = {along_reduction = true, lanes = 4, {{.*}} team = 32, threads = 256, unroll = 4}
  %rows = tiny.reduce sum %m axes [1] : (!m) -> !v
  tiny.result output "rows" %rows : !v

  // Neighbouring threads take neighbouring columns.
  // CHECK: map_reduce = {along_reduction = false, lanes = 4, {{.*}} team = 32, threads = 256, unroll = 4}
  %columns = tiny.reduce sum %m axes [0] : (!m) -> !v
  tiny.result output "columns" %columns : !v

  // CHECK: map_reduce = {along_reduction = false, lanes = 4, parallel = 0, 1>, {{.*}} team = 1,
  %negated = tiny.unary neg %m : !m
  tiny.result output "negated" %negated : !m

  // CHECK: map_reduce = {along_reduction = false, lanes = 1,
  %odd = tiny.read @odd : tensor<1001xf32>
  %floored = tiny.unary floor %odd : tensor<1001xf32>
  tiny.result output "floored" %floored : tensor<1001xf32>

  // Each column has indices of its own, which a workgroup sifts.
  // CHECK: scattering = {columns = 1, inner = >, {{.*}} segments = 1, sifts = true, threads = 256,
  // CHECK: kernel.scatter
  %index = tiny.read @index : tensor<2048x2048xi64>
  %scattered = tiny.scatter sum %m, %index axis 0 : (!m, tensor<2048x2048xi64>) -> !m
  tiny.result output "scattered" %scattered : !m
}
