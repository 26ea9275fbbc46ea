// RUN: tinyc-opt %s --lower-to-nests --plan-memory --split-input-file | FileCheck %s

!v = tensor<64xf32>

// State lies end to end, aligned.
// CHECK: @odd {{.*}}#kernel.place<state + 0>
// CHECK: @v {{.*}}#kernel.place<state + 64>
tiny.state buffer @odd : tensor<3xf32>
tiny.state buffer @v : !v

// A chain takes turns between two places, and its end is computed into the state.
// CHECK-LABEL: tiny.function step
// CHECK: tiny.read @v {{.*}}#kernel.place<state + 64>
// CHECK: places [#kernel.place<workspace + 0>]
// CHECK: places [#kernel.place<workspace + 256>]
// CHECK: places [#kernel.place<workspace + 0>]
// CHECK: places [#kernel.place<state + 64>]
tiny.function step batch 1 {
  %0 = tiny.read @v : !v
  %1 = tiny.unary neg %0 : !v
  %2 = tiny.unary neg %1 : !v
  %3 = tiny.unary neg %2 : !v
  %4 = tiny.unary neg %3 : !v
  tiny.write @v, %4 : !v
}

// A result lives until the runtime has read it. Functions share the workspace.
// CHECK-LABEL: tiny.function predict
// CHECK: tiny.constant {{.*}}#kernel.place<constants + 0>
// CHECK: places [#kernel.place<workspace + 0>]
// CHECK: places [#kernel.place<workspace + 64>]
tiny.function predict batch 1 {
  %c = tiny.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %early = tiny.unary neg %c : tensor<2xf32>
  tiny.result output "early" %early : tensor<2xf32>
  %late = tiny.unary abs %c : tensor<2xf32>
  tiny.result output "late" %late : tensor<2xf32>
}
