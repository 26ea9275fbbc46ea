// RUN: tinyc-opt %s --distribute-step --split-input-file | FileCheck %s

// The first step has no trace of ranks. Its twin keeps them.
// CHECK-LABEL: tiny.model "any"
// CHECK: tiny.function step
// CHECK-NEXT: tiny.input
// CHECK-NEXT: tiny.normalize %
// CHECK-NEXT: tiny.constant dense<1> : tensor<i64>
// CHECK: tiny.function distributed step
// CHECK-NEXT: tiny.input
// CHECK-NEXT: tiny.normalize sync
// CHECK-NEXT: tiny.control ranks
tiny.model "any" sampler shuffle
tiny.source "x" : tensor<3xf32>
tiny.function step batch 4 {
  %x = tiny.input "x" : tensor<4x3xf32>
  %y:3 = tiny.normalize sync %x axes [0] eps 0.0 : tensor<4x3xf32>, tensor<3xf32>
  %ranks = tiny.control ranks : tensor<i64>
}

// -----

// CHECK-LABEL: tiny.model "one"
// CHECK-NEXT: tiny.function step
// CHECK-NOT: tiny.function
tiny.model "one" sampler shuffle {ranks = 1}
tiny.function step batch 4 {
  %ranks = tiny.control ranks : tensor<i64>
}

// -----

// CHECK-LABEL: tiny.model "four"
// CHECK-NEXT: tiny.function distributed step
// CHECK-NOT: tiny.function
tiny.model "four" sampler shuffle {ranks = 4}
tiny.function step batch 4 {
  %ranks = tiny.control ranks : tensor<i64>
}
