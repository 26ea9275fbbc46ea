// RUN: tinyc-opt %s --pool-reports | FileCheck %s

tiny.model "m" sampler shuffle
tiny.source "x" : tensor<f32>
tiny.source "mask" : tensor<f32>

// A ratio of sums is worked out once, from the totals. A plain sum stays a mean over the batches.
// CHECK-LABEL: tiny.function evaluate
// CHECK: %[[TOTAL:.*]] = tiny.reduce sum
// CHECK: %[[COUNT:.*]] = tiny.reduce sum
// CHECK: tiny.result total "0" %[[TOTAL]]
// CHECK: tiny.result total "1" %[[COUNT]]
// CHECK: tiny.result loss "loss" %{{.*}} {formula = ["0", "1", 1.000000e+00, "max", "div", "exp"]}
// CHECK: tiny.result metric "sum" %[[TOTAL]] :
// CHECK: tiny.result average "2" %[[LARGEST:.*]] :
// CHECK: tiny.result metric "mixed" %{{.*}} {formula = ["0", "1", 1.000000e+00, "max", "div", "2", "add"]}
tiny.function evaluate batch 4 {
  %x = tiny.input "x" : tensor<4xf32>
  %mask = tiny.input "mask" : tensor<4xf32>
  %one = tiny.constant dense<1.0> : tensor<f32>
  %total = tiny.reduce sum %x axes [0] : (tensor<4xf32>) -> tensor<f32>
  %count = tiny.reduce sum %mask axes [0] : (tensor<4xf32>) -> tensor<f32>
  %largest = tiny.reduce max %x axes [0] : (tensor<4xf32>) -> tensor<f32>
  %guarded = tiny.binary max %count, %one : tensor<f32>
  %mean = tiny.binary div %total, %guarded : tensor<f32>
  %perplexity = tiny.unary exp %mean : tensor<f32>
  %mixed = tiny.binary add %mean, %largest : tensor<f32>
  tiny.result loss "loss" %perplexity : tensor<f32>
  tiny.result metric "sum" %total : tensor<f32>
  tiny.result metric "mixed" %mixed : tensor<f32>
}
