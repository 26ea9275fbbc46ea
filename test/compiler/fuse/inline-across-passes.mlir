// RUN: tinyc-opt %s --arch=x86-64-v3 --lower-to-nests --inline-producers | FileCheck %s

!m = tensor<1024x1024xf32>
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
  %rows = tiny.reduce max %y axes [1] : (!m) -> tensor<1024xf32>
  tiny.result loss "loss" %sum : tensor<f32>
  tiny.result output "rows" %rows : tensor<1024xf32>
}
