// RUN: tinyc-opt %s --expand-effects | FileCheck %s --implicit-check-not="tiny.write @unused" \
// RUN:   --implicit-check-not=tiny.track --implicit-check-not=tiny.check --implicit-check-not=never

tiny.source "x" : tensor<f32>
tiny.state buffer @total : tensor<4xf32>
tiny.state buffer @unused : tensor<4xf32>

// Two rules for one buffer apply in order, and give one write.
// CHECK-LABEL: tiny.function step
// CHECK: %[[X:.*]] = tiny.input
// CHECK: %[[OLD:.*]] = tiny.read @total
// CHECK: %[[SUM:.*]] = tiny.binary add %[[OLD]], %[[X]]
// CHECK: %[[NEW:.*]] = tiny.unary neg %[[SUM]]
// CHECK: tiny.result output "y" %[[X]]
// CHECK: tiny.write @total, %[[NEW]]
tiny.function step batch 4 {
  %x = tiny.input "x" : tensor<4xf32>
  %once = tiny.track @total, %x : tensor<4xf32> {
  ^bb0(%old: tensor<4xf32>):
    %new = tiny.binary add %old, %x : tensor<4xf32>
    tiny.yield %new : tensor<4xf32>
  }
  %twice = tiny.track @total, %once : tensor<4xf32> {
  ^bb0(%old: tensor<4xf32>):
    %new = tiny.unary neg %old : tensor<4xf32>
    tiny.yield %new : tensor<4xf32>
  }
  %dead = tiny.track @unused, %x : tensor<4xf32> {
  ^bb0(%old: tensor<4xf32>):
    tiny.yield %x : tensor<4xf32>
  }
  %deadToo = tiny.unary exp %dead : tensor<4xf32>
  tiny.result output "y" %twice : tensor<4xf32>
}

// CHECK-LABEL: tiny.function evaluate
// CHECK: %[[X:.*]] = tiny.input
// CHECK: %[[VALID:.*]] = tiny.compare eq
// CHECK: %[[FAULTS:.*]] = tiny.select %[[VALID]]
// CHECK: %[[COUNT:.*]] = tiny.reduce sum %[[FAULTS]]
// CHECK: tiny.result fault "a NaN; it comes from the input 'x'" %[[COUNT]]
// CHECK: tiny.result output "y" %[[X]]
tiny.function evaluate batch 4 {
  %x = tiny.input "x" : tensor<4xf32>
  %valid = tiny.compare eq %x, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
  %y = tiny.check %x, %valid, "a NaN" : tensor<4xf32>, tensor<4xi1>
  %dead = tiny.check %x, %valid, "never used" : tensor<4xf32>, tensor<4xi1>
  tiny.result output "y" %y : tensor<4xf32>
}
