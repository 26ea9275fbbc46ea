// RUN: tinyc-opt %s --sparsify-updates | FileCheck %s

!table = tensor<1000x4xf32>
!terms = tensor<8x4xf32>
tiny.state parameter @plain : !table
tiny.state parameter @decaying : !table
tiny.state buffer @tokens : tensor<8xi64>
tiny.state buffer @terms : !terms

tiny.function step batch 1 {
  %tokens = tiny.read @tokens : tensor<8xi64>
  %terms = tiny.read @terms : !terms
  %index = tiny.broadcast %tokens axes [0] : (tensor<8xi64>) -> tensor<8x4xi64>
  %gradient = tiny.scatter sum %terms, %index axis 0 : (!terms, tensor<8x4xi64>) -> !table

  // CHECK: %[[PLAIN:.*]] = tiny.read @plain
  // CHECK: %[[ENTRIES:.*]] = tiny.binary sub {{.*}} : tensor<8x4xf32>
  // CHECK: %[[PUT:.*]] = tiny.put %[[ENTRIES]], %{{.*}} into %[[PLAIN]]
  // CHECK: tiny.write @plain, %[[PUT]]
  %plain = tiny.read @plain : !table
  %moved = tiny.binary sub %plain, %gradient : !table
  tiny.write @plain, %moved : !table

  // Decay changes every entry.
  // CHECK: %[[WHOLE:.*]] = tiny.binary sub {{.*}} : tensor<1000x4xf32>
  // CHECK: tiny.write @decaying, %[[WHOLE]]
  %decaying = tiny.read @decaying : !table
  %share = tiny.constant dense<0.9> : !table
  %decayed = tiny.binary mul %decaying, %share : !table
  %next = tiny.binary sub %decayed, %gradient : !table
  tiny.write @decaying, %next : !table
}
