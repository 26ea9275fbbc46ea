// RUN: tinyc-opt %s --canonicalize | FileCheck %s

tiny.source "x" : tensor<3xf32>

// CHECK-LABEL: tiny.function step
tiny.function step batch 2 {
  // CHECK-NEXT: %[[X:.*]] = tiny.input
  // CHECK-NEXT: tiny.result output "identities" %[[X]]
  %x = tiny.input "x" : tensor<2x3xf32>
  %one = tiny.constant dense<1.0> : tensor<2x3xf32>
  %mask = tiny.cast %x : (tensor<2x3xf32>) -> tensor<2x3xi1>
  %0 = tiny.binary mul %x, %one : tensor<2x3xf32>
  %1 = tiny.binary mul %one, %0 : tensor<2x3xf32>
  %2 = tiny.binary div %1, %one : tensor<2x3xf32>
  %3 = tiny.select %mask, %2, %x
      : (tensor<2x3xi1>, tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  %4 = tiny.cast %3 : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %5 = tiny.reshape %4 : (tensor<2x3xf32>) -> tensor<6xf32>
  %6 = tiny.reshape %5 : (tensor<6xf32>) -> tensor<2x3xf32>
  %7 = tiny.broadcast %6 axes [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %8 = tiny.broadcast %7 axes [1, 0] : (tensor<3x2xf32>) -> tensor<2x3xf32>
  %9 = tiny.slice %8 axis 1 start 0 step 1 : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %10 = tiny.pad %9 axis 1 start 0 step 1 fill 7.0 : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %11 = tiny.concat %10 axis 0 : (tensor<2x3xf32>) -> tensor<2x3xf32>
  tiny.result output "identities" %11 : tensor<2x3xf32>
}

// CHECK-LABEL: tiny.function init
tiny.function init batch 1 {
  // CHECK-NEXT: %[[C:.*]] = tiny.constant dense<2.500000e+00> : tensor<2x2xf32>
  // CHECK-NEXT: tiny.result output "constants" %[[C]]
  %two = tiny.constant dense<2.0> : tensor<f32>
  %three = tiny.constant dense<3.0> : tensor<f32>
  %four = tiny.binary add %two, %two : tensor<f32>
  %twelve = tiny.binary mul %four, %three : tensor<f32>
  %ten = tiny.binary sub %twelve, %two : tensor<f32>
  %0 = tiny.binary div %ten, %four : tensor<f32>
  %1 = tiny.broadcast %0 axes [] : (tensor<f32>) -> tensor<6xf32>
  %2 = tiny.reshape %1 : (tensor<6xf32>) -> tensor<2x3xf32>
  %3 = tiny.slice %2 axis 1 start 1 step 1 : (tensor<2x3xf32>) -> tensor<2x2xf32>
  tiny.result output "constants" %3 : tensor<2x2xf32>
}

// CHECK-LABEL: tiny.function evaluate
tiny.function evaluate batch 2 {
  // CHECK-NEXT: %[[X:.*]] = tiny.input
  %x = tiny.input "x" : tensor<2x3xf32>
  // CHECK-NEXT: tiny.reshape %[[X]] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %flat = tiny.reshape %x : (tensor<2x3xf32>) -> tensor<6xf32>
  %reshaped = tiny.reshape %flat : (tensor<6xf32>) -> tensor<3x2xf32>
  // CHECK-NEXT: tiny.broadcast %[[X]] axes [2, 0] : (tensor<2x3xf32>) -> tensor<3x5x2xf32>
  %transposed = tiny.broadcast %x axes [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %repeated = tiny.broadcast %transposed axes [0, 2] : (tensor<3x2xf32>) -> tensor<3x5x2xf32>
  tiny.result output "reshapes" %reshaped : tensor<3x2xf32>
  tiny.result output "broadcasts" %repeated : tensor<3x5x2xf32>
}

// Each of these looks foldable, and is not.
// CHECK-LABEL: tiny.function predict
tiny.function predict batch 3 {
  %x = tiny.input "x" : tensor<3x3xf32>
  %zero = tiny.constant dense<0.0> : tensor<3x3xf32>
  %one = tiny.constant dense<1.0> : tensor<3x3xf32>
  // CHECK: tiny.binary add
  %signedZero = tiny.binary add %x, %zero : tensor<3x3xf32>
  // CHECK: tiny.binary mul
  %nan = tiny.binary mul %signedZero, %zero : tensor<3x3xf32>
  // CHECK: tiny.binary div
  %reciprocal = tiny.binary div %one, %nan : tensor<3x3xf32>
  // CHECK: tiny.broadcast
  %transposed = tiny.broadcast %reciprocal axes [1, 0] : (tensor<3x3xf32>) -> tensor<3x3xf32>
  // CHECK: tiny.slice
  %flipped = tiny.slice %transposed axis 1 start 2 step -1 : (tensor<3x3xf32>) -> tensor<3x3xf32>
  // CHECK: tiny.pad
  %padded = tiny.pad %one axis 1 start 0 step 1 fill 0.0 : (tensor<3x3xf32>) -> tensor<3x4xf32>
  // CHECK: tiny.concat
  %joined = tiny.concat %flipped, %padded axis 1
      : (tensor<3x3xf32>, tensor<3x4xf32>) -> tensor<3x7xf32>
  tiny.result output "kept" %joined : tensor<3x7xf32>
}
