// RUN: tinyc-opt %s --expand-optimizers --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=/grad --implicit-check-not="tiny.write @idle"
// RUN: tinyc-opt %s --expand-optimizers --split-input-file --verify-diagnostics --keep-grads \
// RUN:   | FileCheck %s --check-prefix=KEPT

// CHECK-LABEL: tiny.model "plain"
// CHECK: tiny.state slot @"w/momentum" : tensor<4xf32>
// CHECK: %[[G:.*]] = tiny.input
// CHECK: %[[W:.*]] = tiny.read @w
// CHECK: %[[OLD:.*]] = tiny.read @"w/momentum"
// CHECK: %[[NEW:.*]] = tiny.binary add %[[OLD]], %[[G]]
// CHECK: %[[MOVED:.*]] = tiny.binary sub %[[W]], %[[NEW]]
// CHECK-DAG: tiny.write @w, %[[MOVED]]
// CHECK-DAG: tiny.write @"w/momentum", %[[NEW]]

// KEPT: tiny.state gradient @"w/grad" : tensor<4xf32>
// KEPT: %[[G:.*]] = tiny.input
// KEPT: tiny.write @"w/grad", %[[G]]
tiny.model "plain" sampler shuffle
tiny.source "x" : tensor<f32>
tiny.state parameter @w : tensor<4xf32>
tiny.state parameter @idle : tensor<4xf32>
tiny.function step batch 4 {
  %x = tiny.input "x" : tensor<4xf32>
  %g = tiny.step_gradient @w, %x : tensor<4xf32>
  %old_w = tiny.read @w : tensor<4xf32>
  %new_w = tiny.optimize @w, %old_w slots ["momentum"] : tensor<4xf32> {
  ^bb0(%w: tensor<4xf32>, %momentum: tensor<4xf32>):
    %next = tiny.binary add %momentum, %g : tensor<4xf32>
    %moved = tiny.binary sub %w, %next : tensor<4xf32>
    tiny.yield %moved, %next : tensor<4xf32>, tensor<4xf32>
  } loc(fused<"update">["rule"])
  tiny.write @w, %new_w : tensor<4xf32> loc(fused<"update">["rule"])
  %none = tiny.step_gradient @idle, %x {unreached} : tensor<4xf32>
  %old_idle = tiny.read @idle : tensor<4xf32>
  %new_idle = tiny.optimize @idle, %old_idle slots [] : tensor<4xf32> {
  ^bb0(%w: tensor<4xf32>):
    tiny.yield %none : tensor<4xf32>
  } loc(fused<"update">["rule"])
  tiny.write @idle, %new_idle : tensor<4xf32> loc(fused<"update">["rule"])
}

// -----

// CHECK-LABEL: tiny.model "accumulating"
// CHECK: tiny.state accumulator @"w/sum"
// CHECK-LABEL: tiny.function step
// CHECK: tiny.control part
// CHECK: tiny.write @"w/sum"
// CHECK-NEXT: tiny.result loss
// CHECK-NEXT: }
// CHECK-NEXT: tiny.function update
// CHECK-NOT: tiny.input
// CHECK-DAG: %[[SUM:.*]] = tiny.read @"w/sum"
// CHECK-DAG: %[[THREE:.*]] = tiny.constant dense<3.000000e+00>
// CHECK: %[[MEAN:.*]] = tiny.binary div %[[SUM]], %[[THREE]]
// CHECK: tiny.write @w, %[[MEAN]]
// CHECK-NEXT: tiny.result rate
tiny.model "accumulating" sampler shuffle {accumulate = 3}
tiny.source "x" : tensor<f32>
tiny.state parameter @w : tensor<f32>
tiny.function step batch 4 {
  %x = tiny.input "x" : tensor<4xf32>
  %squares = tiny.binary mul %x, %x : tensor<4xf32>
  %loss = tiny.reduce sum %squares axes [0] : (tensor<4xf32>) -> tensor<f32>
  %rate = tiny.control rate_scale : tensor<f32>
  %g = tiny.step_gradient @w, %loss : tensor<f32>
  %old_w = tiny.read @w : tensor<f32>
  %new_w = tiny.optimize @w, %old_w slots [] : tensor<f32> {
  ^bb0(%w: tensor<f32>):
    tiny.yield %g : tensor<f32>
  } loc(fused<"update">["rule"])
  tiny.write @w, %new_w : tensor<f32> loc(fused<"update">["rule"])
  tiny.result loss "loss" %loss : tensor<f32>
  tiny.result rate "lr.0" %rate : tensor<f32> loc(fused<"update">["rate"])
}

// -----

tiny.model "wrong" sampler shuffle {accumulate = 2}
tiny.source "x" : tensor<f32>
tiny.state parameter @w : tensor<4xf32>
tiny.function step batch 4 {
  // expected-error@+1 {{an optimizer uses the input 'x', but with accumulation}}
  %x = tiny.input "x" : tensor<4xf32>
  %old_w = tiny.read @w : tensor<4xf32>
  %new_w = tiny.optimize @w, %old_w slots [] : tensor<4xf32> {
  ^bb0(%w: tensor<4xf32>):
    tiny.yield %x : tensor<4xf32>
  } loc(fused<"update">["rule"])
  tiny.write @w, %new_w : tensor<4xf32> loc(fused<"update">["rule"])
}

// -----

tiny.model "stuck" sampler shuffle
tiny.state parameter @idle : tensor<f32>
tiny.function step batch 1 {
  // expected-warning @below {{no gradient of the loss reaches a trained parameter}}
  %zero = tiny.constant dense<0.0> : tensor<f32>
  %none = tiny.step_gradient @idle, %zero {unreached} : tensor<f32>
  tiny.result loss "loss" %zero : tensor<f32>
}
