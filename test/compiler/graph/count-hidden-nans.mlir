// RUN: tinyc-opt %s --count-hidden-nans | FileCheck %s

tiny.source "x" : tensor<3xf32>

// CHECK-LABEL: tiny.function predict batch 4
// CHECK: %[[X:.*]] = tiny.input
// CHECK: tiny.compare ne %[[X]], %[[X]]
// CHECK: tiny.result hidden_nans
tiny.function predict batch 4 {
  %x = tiny.input "x" : tensor<4x3xf32>
  %class = tiny.reduce argmax %x axes [1] : (tensor<4x3xf32>) -> tensor<4xi64>
  tiny.result output "class" %class : tensor<4xi64>
}

// A NaN shows through a leaky ReLU.
// CHECK-LABEL: tiny.function predict batch 2
// CHECK-NOT: hidden_nans
tiny.function predict batch 2 {
  %x = tiny.input "x" : tensor<2x3xf32>
  %slope = tiny.constant dense<0.1> : tensor<2x3xf32>
  %zero = tiny.constant dense<0.0> : tensor<2x3xf32>
  %small = tiny.binary mul %x, %slope : tensor<2x3xf32>
  %positive = tiny.compare gt %x, %zero : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xi1>
  %y = tiny.select %positive, %x, %small : (tensor<2x3xi1>, tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  tiny.result output "y" %y : tensor<2x3xf32>
}
