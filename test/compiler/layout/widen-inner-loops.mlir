// RUN: tinyc-opt %s --lower-to-nests --inline-producers --widen-inner-loops --coalesce-loops \
// RUN:   | FileCheck %s

// Pixels, groups, and two channels in each group.
!x = tensor<1024x16x2xf32>
tiny.state buffer @x : !x
tiny.state buffer @centred : !x

tiny.function step batch 1 {
  %x = tiny.read @x : !x
  // The channels are summed apart, and then by group.
  // CHECK: kernel.nest parallel [32] reducing [1024]
  // CHECK: kernel.nest parallel [16] reducing [2]
  %sums = tiny.reduce sum %x axes [0, 2] : (!x) -> tensor<16xf32>
  // Each group's sum is repeated for its channels.
  // CHECK: %[[REPEATED:.*]] = kernel.nest parallel [16, 2] reducing []
  // CHECK: kernel.nest parallel [1024, 32] reducing []
  // CHECK: kernel.load %[[REPEATED]]
  %spread = tiny.broadcast %sums axes [1] : (tensor<16xf32>) -> !x
  %centred = tiny.binary sub %x, %spread : !x
  tiny.write @centred, %centred : !x
}
