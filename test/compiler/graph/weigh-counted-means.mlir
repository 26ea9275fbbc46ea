// RUN: tinyc-opt %s --weigh-counted-means | FileCheck %s

tiny.model "m" sampler shuffle {accumulate = 3}
tiny.source "mask" : tensor<f32>
tiny.state parameter @w : tensor<4xf32>

// CHECK: tiny.state accumulator @"loss/count.0" : tensor<f32>

// The count reads no parameter, so it does none of the model's work.
// CHECK-LABEL: tiny.function count
// CHECK-NOT: tiny.read @w
// CHECK: %[[OWN:.*]] = tiny.reduce sum
// CHECK: %[[SO_FAR:.*]] = tiny.binary add %{{.*}}, %[[OWN]]
// CHECK: tiny.write @"loss/count.0", %[[SO_FAR]]

// CHECK-LABEL: tiny.function step
// CHECK: %[[TOTAL:.*]] = tiny.reduce sum
// CHECK: %[[SCALED:.*]] = tiny.binary mul %[[TOTAL]]
// CHECK: %[[COUNT:.*]] = tiny.read @"loss/count.0"
// CHECK: %[[LOSS:.*]] = tiny.binary div %[[SCALED]], %[[COUNT]]
// CHECK: tiny.result loss "loss" %[[LOSS]]
// CHECK: tiny.grad %[[LOSS]]
tiny.function step batch 4 {
  %mask = tiny.input "mask" : tensor<4xf32>
  %w = tiny.read @w : tensor<4xf32>
  %masked = tiny.binary mul %w, %mask : tensor<4xf32>
  %total = tiny.reduce sum %masked axes [0] : (tensor<4xf32>) -> tensor<f32>
  %count = tiny.reduce sum %mask axes [0] : (tensor<4xf32>) -> tensor<f32>
  %loss = tiny.binary div %total, %count : tensor<f32>
  tiny.result loss "loss" %loss : tensor<f32>
  %dw = tiny.grad %loss : tensor<f32> wrt %w : tensor<4xf32>
  %g = tiny.step_gradient @w, %dw : tensor<4xf32>
}
