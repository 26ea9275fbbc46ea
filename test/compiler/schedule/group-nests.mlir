// RUN: tinyc-opt %s --sample-rows --lower-to-nests --group-nests --mlir-print-local-scope \
// RUN:   | FileCheck %s

!batch = tensor<256x16384xf32>
tiny.model "m" sampler sequential
tiny.source "x" : tensor<16384xf32>

// The batch never reaches memory: each tensor within the launch is a slice of a few rows. The sum
// over the rows is gathered per task, and finished afterwards.
// CHECK: %[[RESULTS:.*]]:2 = kernel.launch tasks [[#TASKS:]] rounds
// CHECK-NOT: tensor<256x16384xf32>
// CHECK: math.sqrt
// CHECK-NOT: tensor<256x16384xf32>
// CHECK: kernel.nest parallel {{.*}} -> tensor<256xf32>
// CHECK-NOT: tensor<256x16384xf32>
// CHECK: kernel.reduce max
// CHECK: kernel.nest parallel [16384] {{.*}} -> tensor<[[#TASKS]]x16384xf32
// CHECK: kernel.yield
// CHECK: %[[SUMS:.*]] = kernel.nest parallel [16384] reducing {{\[}}[[#TASKS]]]
// CHECK-NEXT: kernel.load %[[RESULTS]]#1
// CHECK: tiny.result output "sums" %[[SUMS]]
tiny.function predict batch 256 {
  %x = tiny.input "x" : !batch
  %roots = tiny.unary sqrt %x : !batch
  %maxima = tiny.reduce max %roots axes [1] : (!batch) -> tensor<256xf32>
  %sums = tiny.reduce sum %roots axes [0] : (!batch) -> tensor<16384xf32>
  tiny.result output "maxima" %maxima : tensor<256xf32>
  tiny.result output "sums" %sums : tensor<16384xf32>
}

// A nest that reads other rows waits for all of them, so that tensor stays whole.
// CHECK-LABEL: tiny.function evaluate
// CHECK: kernel.load {{.*}} -> (-d0 + 255, d1)> : tensor<256x16384xf32>
tiny.function evaluate batch 256 {
  %x = tiny.input "x" : !batch
  %roots = tiny.unary sqrt %x : !batch
  %flipped = tiny.slice %roots axis 0 start 255 step -1 : (!batch) -> !batch
  tiny.result output "flipped" %flipped : !batch
}
