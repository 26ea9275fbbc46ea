// RUN: tinyc-opt %s --mask-short-batches --split-input-file --verify-diagnostics | FileCheck %s

tiny.source "x" : tensor<3xf32>

// CHECK-LABEL: tiny.function evaluate batch 4 {
tiny.function evaluate batch 4 {
  %x = tiny.input "x" : tensor<4x3xf32>
  // Within a row there is nothing to mask.
  // CHECK: %[[X:.*]] = tiny.input
  // CHECK-NEXT: %[[ROWS:.*]] = tiny.reduce sum %[[X]] axes [1]
  %rows = tiny.reduce sum %x axes [1] : (tensor<4x3xf32>) -> tensor<4xf32>
  // CHECK: tiny.control valid_rows
  // CHECK: %[[LOWEST:.*]] = tiny.constant dense<0xFF800000>
  // CHECK: %[[MASKED:.*]] = tiny.select %{{.*}}, %[[ROWS]], %[[LOWEST]]
  // CHECK: tiny.reduce max %[[MASKED]]
  %max = tiny.reduce max %rows axes [0] : (tensor<4xf32>) -> tensor<f32>
  // CHECK-DAG: %[[VALID:.*]] = tiny.control valid_rows
  // CHECK-DAG: %[[THREE:.*]] = tiny.constant dense<3> : tensor<i64>
  // CHECK: %[[ELEMENTS:.*]] = tiny.binary mul %[[VALID]], %[[THREE]]
  // CHECK: %[[COUNT:.*]] = tiny.cast %[[ELEMENTS]]
  %count = tiny.count %x axes [0, 1] : (tensor<4x3xf32>) -> tensor<f32>
  tiny.result loss "loss" %max : tensor<f32>
  // CHECK: tiny.result metric "count" %[[COUNT]]
  tiny.result metric "count" %count : tensor<f32>
}

// Training batches are always whole.
// CHECK-LABEL: tiny.function step
// CHECK-NEXT: tiny.input
// CHECK-NEXT: tiny.reduce sum
tiny.function step batch 4 {
  %x = tiny.input "x" : tensor<4x3xf32>
  %sum = tiny.reduce sum %x axes [0, 1] : (tensor<4x3xf32>) -> tensor<f32>
  tiny.result loss "loss" %sum : tensor<f32>
}

// CHECK-LABEL: tiny.function predict batch 4 {
// CHECK-NOT: tiny.normalize
// CHECK: tiny.control valid_rows
// CHECK: tiny.unary rsqrt
// CHECK: tiny.result output "y" %{{.*}} {per_row = 3 : i64}
tiny.function predict batch 4 {
  %x = tiny.input "x" : tensor<4x3xf32>
  %y, %mean, %variance = tiny.normalize %x axes [0] eps 0.1 : tensor<4x3xf32>, tensor<3xf32>
  %flat = tiny.reshape %y : (tensor<4x3xf32>) -> tensor<12xf32>
  tiny.result output "y" %flat : tensor<12xf32>
}

// -----

tiny.source "x" : tensor<f32>

// CHECK: tiny.function predict batch 4 attributes {whole_batches = "'flip' mixes the rows of a batch"}
tiny.function predict batch 4 {
  %x = tiny.input "x" : tensor<4xf32>
  %y = tiny.slice %x axis 0 start 3 step -1 : (tensor<4xf32>) -> tensor<4xf32> loc("flip")
  tiny.result output "y" %y : tensor<4xf32>
}

// -----

tiny.source "x" : tensor<4xf32>

tiny.function predict batch 4 {
  %x = tiny.input "x" : tensor<4x4xf32>
  %y = tiny.broadcast %x axes [1, 0] : (tensor<4x4xf32>) -> tensor<4x4xf32>
  // expected-error@+1 {{the output 'y' has the shape [4, 4], whose first axis does not follow}}
  tiny.result output "y" %y : tensor<4x4xf32>
}

// -----

tiny.source "x" : tensor<f32>

// CHECK: tiny.function predict batch 4 attributes {whole_batches = "why"}
tiny.function predict batch 4 {
  %x = tiny.input "x" : tensor<4xf32>
  %y = tiny.whole_batches %x, "why" : tensor<4xf32>
  tiny.result output "y" %y : tensor<4xf32>
}
