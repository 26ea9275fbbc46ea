// RUN: tinyc-opt %s --arch=x86-64-v3 --sample-rows --lower-to-nests --inline-producers \
// RUN:   --merge-nests --partition-weights --order-kernels --mlir-print-local-scope | FileCheck %s

#backward = loc(fused<"backward">["gradient"])
!x = tensor<16x512xf32>
!w = tensor<512x128xf32>
!y = tensor<16x128xf32>
#x = affine_map<(n, i, o) -> (n, i)>
#w = affine_map<(n, i, o) -> (i, o)>
#y = affine_map<(n, i, o) -> (n, o)>
tiny.model "m" sampler sequential
tiny.source "x" : tensor<512xf32>
tiny.state parameter @w : !w

// Both launches give task t the weight's rows from 64 t on, and fetch their own piece of the batch.
// The update is still made in place.
// CHECK-NOT: -> tensor<16x512xf32>
// CHECK: kernel.launch tasks 8 rounds 1 -> tensor<8x16x128xf32
// CHECK: kernel.nest parallel [16, 64] reducing [] -> tensor<16x64xf32>
// CHECK: kernel.load {{.*}} -> (d2 + s0 * 64, d1)> {{.*}} : tensor<512x128xf32>
// CHECK: kernel.nest parallel [16, 128] reducing [8]
// CHECK: %[[NEW:.*]] = kernel.launch tasks 8 rounds 1 -> tensor<512x128xf32>
// CHECK: kernel.nest parallel [16, 64] reducing [] -> tensor<16x64xf32>
// CHECK: kernel.store {{.*}} -> (d0 + s0 * 64, d1)>
// CHECK: tiny.write @w, %[[NEW]]
tiny.function step batch 16 {
  %x = tiny.input "x" : !x
  %w = tiny.read @w : !w
  %y = tiny.contract %x, %w loops [16, 512, 128] maps [#x, #w, #y] : (!x, !w) -> !y
  %loss = tiny.reduce sum %y axes [0, 1] : (!y) -> tensor<f32>
  %gradient = tiny.contract %x, %y loops [16, 512, 128] maps [#x, #y, #w] : (!x, !y) -> !w loc(#backward)
  %new = tiny.binary sub %w, %gradient : !w loc(#backward)
  tiny.write @w, %new : !w
  tiny.result loss "loss" %loss : tensor<f32>
}
