// RUN: tinyc-opt %s --lower-to-nests --split-reductions --mlir-print-local-scope | FileCheck %s

tiny.state buffer @even : tensor<1048576xf32>
tiny.state buffer @prime : tensor<1000003xf32>
tiny.state buffer @short : tensor<32xf32>

tiny.function evaluate batch 1 {
  // CHECK: %[[PARTIALS:.*]] = kernel.nest parallel {{\[}}[[#PARTS:]]]
  // CHECK-SAME: reducing {{\[}}[[#div(1048576, PARTS)]]]
  // CHECK-NOT: kernel.within
  // CHECK: kernel.reduce sum
  // CHECK: kernel.nest parallel [] reducing {{\[}}[[#PARTS]]]
  // CHECK-NEXT: kernel.load %[[PARTIALS]]
  // CHECK-NEXT: kernel.reduce sum
  %even = tiny.read @even : tensor<1048576xf32>
  %sum = tiny.reduce sum %even axes [0] : (tensor<1048576xf32>) -> tensor<f32>
  tiny.result loss "sum" %sum : tensor<f32>

  // The last part is guarded, and the parts are combined as their elements were.
  // CHECK: %[[EXISTS:.*]] = kernel.within {{.*}} limit 1000003
  // CHECK: kernel.load {{.*}} if %[[EXISTS]]
  // CHECK: kernel.reduce max %{{.*}} if %[[EXISTS]]
  // CHECK: kernel.nest parallel []
  // CHECK: kernel.reduce max
  %prime = tiny.read @prime : tensor<1000003xf32>
  %max = tiny.reduce max %prime axes [0] : (tensor<1000003xf32>) -> tensor<f32>
  tiny.result metric "max" %max : tensor<f32>

  // CHECK: kernel.nest parallel [] reducing [32]
  // CHECK-NEXT: kernel.load {{.*}} : tensor<32xf32>
  // CHECK-NOT: kernel.nest
  %short = tiny.read @short : tensor<32xf32>
  %min = tiny.reduce min %short axes [0] : (tensor<32xf32>) -> tensor<f32>
  tiny.result metric "min" %min : tensor<f32>
}
