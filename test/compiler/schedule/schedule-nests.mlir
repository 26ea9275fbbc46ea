// DEFINE: %{schedule} = tinyc-opt %s --lower-to-nests --schedule-nests
// RUN: %{schedule} --arch x86-64-v2 | FileCheck %s -D#LANES=4
// RUN: %{schedule} --arch x86-64-v3 | FileCheck %s -D#LANES=8
// RUN: %{schedule} --arch x86-64-v4 | FileCheck %s -D#LANES=16
// RUN: %{schedule} --O0 | FileCheck %s --check-prefix=PLAIN --implicit-check-not=vector

!m = tensor<512x512xf32>
tiny.state buffer @m : !m
tiny.state buffer @v : tensor<64xf32>

tiny.function step batch 1 {
  // A product has tasks, and a register tile along its contiguous loop with the sum innermost.
  // CHECK: reducing [512] schedule <tasks [{{[01]}} by {{.*}}, 2 by 1] vector 1 lanes [[#LANES]] rows 0
  // PLAIN: reducing [512] schedule <{{.*}} 2 by 1]>
  %m = tiny.read @m : !m
  %square = tiny.contract %m, %m loops [512, 512, 512] maps [affine_map<(i, j, k) -> (i, k)>,
      affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>] : (!m, !m) -> !m
  tiny.write @m, %square : !m

  // Little work is not worth waking a thread.
  // CHECK: parallel [64] reducing [] schedule <tasks [] {{.*}} vector 0 lanes [[#LANES]]
  // PLAIN: parallel [64] reducing [] schedule <tasks [] levels [0 by 1]>
  %v = tiny.read @v : tensor<64xf32>
  %negated = tiny.unary neg %v : tensor<64xf32>
  tiny.write @v, %negated : tensor<64xf32>
}
