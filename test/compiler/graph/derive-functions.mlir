// RUN: tinyc-opt %s --derive-functions --split-input-file --verify-diagnostics | FileCheck %s

tiny.model "m" sampler shuffle
tiny.source "x" : tensor<f32>
tiny.source "label" : tensor<f32>

// CHECK-LABEL: tiny.function evaluate batch 4 {
// CHECK-NOT: tiny.result
// CHECK: tiny.result loss
// CHECK-NEXT: tiny.result metric {{.*$}}
// CHECK-NEXT: }

// The whole chain that leads to the loss goes.
// CHECK-NEXT: tiny.function predict batch 4 {
// CHECK-NEXT: tiny.input "x"
// CHECK-NEXT: tiny.unary relu
// CHECK-NEXT: tiny.result output "y"
// CHECK-NEXT: }

// CHECK-NEXT: tiny.function moments batch 4 {
// CHECK-NEXT: tiny.input "x"
// CHECK-NEXT: tiny.reshape
// CHECK-NEXT: tiny.result moments "w"
// CHECK-NEXT: }
// CHECK-NOT: tiny.function
tiny.function evaluate batch 4 {
  %x = tiny.input "x" : tensor<4xf32>
  %label = tiny.input "label" : tensor<4xf32>
  %y = tiny.unary relu %x : tensor<4xf32>
  %error = tiny.binary sub %y, %label : tensor<4xf32>
  %loss = tiny.reduce sum %error axes [0] : (tensor<4xf32>) -> tensor<f32>
  %moments = tiny.reshape %x : (tensor<4xf32>) -> tensor<4x1x1xf32>
  tiny.result loss "loss" %loss : tensor<f32>
  tiny.result metric "same" %loss : tensor<f32>
  tiny.result output "y" %y : tensor<4xf32>
  tiny.result moments "w" %moments : tensor<4x1x1xf32>
}

// -----

// expected-error@+1 {{the module has no 'tiny.model'}}
module {}

// -----

tiny.model "m" sampler shuffle
// expected-error@+1 {{a model has at most one 'init', 'step' and 'evaluate', and nothing else}}
tiny.function predict batch 1 {
  %t = tiny.control step : tensor<i64>
}

// -----

tiny.model "m" sampler shuffle
// expected-error@+1 {{a model holds only 'tiny' ops, not 'arith.constant'}}
%one = arith.constant 1.0 : f32
