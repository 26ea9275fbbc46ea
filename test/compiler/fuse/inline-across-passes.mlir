// RUN: tinyc-opt %s --arch=x86-64-v3 --lower-to-nests --inline-producers | FileCheck %s

#backward = loc(fused<"backward">["gradient"])
!m = tensor<1024x1024xf32>
!winners = tensor<1024xi8>
tiny.state buffer @x : !m

// Between two nests in a row, 4 MiB stay in the shared cache, which is cheaper than a second tanh.
// CHECK-LABEL: tiny.function predict
// CHECK: math.tanh
// CHECK-NOT: math.tanh
tiny.function predict batch 1 {
  %x = tiny.read @x : !m
  %y = tiny.unary tanh %x : !m
  %sum = tiny.reduce sum %y axes [0, 1] : (!m) -> tensor<f32>
  %rows = tiny.reduce max %y axes [1] : (!m) -> tensor<1024xf32>
  tiny.result output "sum" %sum : tensor<f32>
  tiny.result output "rows" %rows : tensor<1024xf32>
}

// Until the backward pass they do not.
// CHECK-LABEL: tiny.function step
// CHECK-COUNT-2: math.tanh
tiny.function step batch 1 {
  %x = tiny.read @x : !m
  %y = tiny.unary tanh %x : !m
  %sum = tiny.reduce sum %y axes [0, 1] : (!m) -> tensor<f32>
  %rows = tiny.reduce max %y axes [1] : (!m) -> tensor<1024xf32> loc(#backward)
  tiny.result loss "loss" %sum : tensor<f32>
  tiny.result output "rows" %rows : tensor<1024xf32>
}

// A pool's winners wait for the backward pass as bytes, although a window reads each four times.
// CHECK-LABEL: tiny.function update
// CHECK: arith.trunci
// CHECK-NEXT: kernel.store {{.*}} : i8
tiny.function update batch 1 {
  %x = tiny.read @x : !m
  %wide = tiny.cast %x : (!m) -> tensor<1024x1024xi32>
  %first = tiny.reduce min %wide axes [1] : (tensor<1024x1024xi32>) -> tensor<1024xi32>
  %bytes = tiny.cast %first : (tensor<1024xi32>) -> !winners
  %windows = tiny.broadcast %bytes axes [0] : (!winners) -> tensor<1024x4xi8>
  %y = tiny.cast %windows : (tensor<1024x4xi8>) -> tensor<1024x4xf32>
  tiny.result output "y" %y : tensor<1024x4xf32>
}
