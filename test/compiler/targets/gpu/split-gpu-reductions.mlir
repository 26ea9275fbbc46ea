// RUN: tinyc-opt %s --arch vulkan --lower-to-nests --split-gpu-reductions | FileCheck %s
// RUN: tinyc-opt %s --arch cuda --lower-to-nests --split-gpu-reductions \
// RUN:   | FileCheck %s --check-prefix=CUDA

!tall = tensor<65536x64xf32>
!large = tensor<2048x2048xf32>
!deep = tensor<2048x131072xf32>
tiny.state buffer @tall : !tall
tiny.state buffer @large : !large
tiny.state buffer @deep : !deep
tiny.state buffer @long : tensor<16777216xf32>
tiny.state buffer @short : tensor<500xf32>

#a = affine_map<(i, j, k) -> (i, k)>
#b = affine_map<(i, j, k) -> (j, k)>
#c = affine_map<(i, j, k) -> (i, j)>

tiny.function predict batch 1 {
  // A weight's gradient has few tiles and a long sum, so its parts fill the device.
  // CHECK: %[[PARTIALS:.*]] = kernel.nest parallel {{\[}}[[#PARTS:]], 64, 64]
  // CHECK-SAME: reducing {{\[}}[[#div(65536, PARTS)]]]
  // CHECK: kernel.dot
  // CHECK: kernel.nest parallel [64, 64] reducing {{\[}}[[#PARTS]]]
  // CHECK-NEXT: kernel.load %[[PARTIALS]]
  %tall = tiny.read @tall : !tall
  %gradient = tiny.contract %tall, %tall loops [64, 64, 65536]
      maps [affine_map<(i, j, k) -> (k, i)>, affine_map<(i, j, k) -> (k, j)>, #c]
      : (!tall, !tall) -> tensor<64x64xf32>
  tiny.result output "gradient" %gradient : tensor<64x64xf32>

  // A product with many tiles stays whole.
  // CHECK: kernel.nest parallel [2048, 2048] reducing [2048]
  %large = tiny.read @large : !large
  %square = tiny.contract %large, %large loops [2048, 2048, 2048] maps [#a, #b, #c]
      : (!large, !large) -> !large
  tiny.result output "square" %square : !large

  // Unless a thread's loops would run longer than lavapipe lets them.
  // CHECK: kernel.nest parallel [4, 2048, 2048] reducing [32768]
  // CUDA: kernel.nest parallel [2, 2048, 2048] reducing [65536]
  %deep = tiny.read @deep : !deep
  %gram = tiny.contract %deep, %deep loops [2048, 2048, 131072] maps [#a, #b, #c]
      : (!deep, !deep) -> !large
  tiny.result output "gram" %gram : !large

  // CHECK: kernel.nest parallel {{\[}}[[#PARTS:]]]
  // CHECK-SAME: reducing {{\[}}[[#div(16777216, PARTS)]]]
  // CHECK: kernel.nest parallel [] reducing {{\[}}[[#PARTS]]]
  %long = tiny.read @long : tensor<16777216xf32>
  %sum = tiny.reduce sum %long axes [0] : (tensor<16777216xf32>) -> tensor<f32>
  tiny.result output "sum" %sum : tensor<f32>

  // CHECK: kernel.nest parallel [] reducing [500]
  // CHECK-NOT: kernel.nest
  %short = tiny.read @short : tensor<500xf32>
  %min = tiny.reduce min %short axes [0] : (tensor<500xf32>) -> tensor<f32>
  tiny.result output "min" %min : tensor<f32>
}
