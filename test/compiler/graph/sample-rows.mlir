// RUN: tinyc-opt %s --sample-rows --split-input-file | FileCheck %s --implicit-check-not=tiny.input \
// RUN:   --implicit-check-not=tiny.shuffle --implicit-check-not=tiny.random

tiny.model "m" sampler shuffle
tiny.source "x" : tensor<3xf32>
tiny.source "label" : tensor<i64>

// Every input takes the same rows: the sampler's, unless the runtime says otherwise.
// CHECK-LABEL: tiny.function step
// CHECK: %[[SHUFFLED:.*]] = tiny.shuffle
// CHECK: %[[NUMBERS:.*]] = tiny.select %{{.*}}, %[[SHUFFLED]],
// CHECK: %[[X:.*]] = tiny.rows "x" : tensor<?x3xf32>
// CHECK: tiny.fetch %[[X]], %[[NUMBERS]]
// CHECK: %[[LABEL:.*]] = tiny.rows "label" : tensor<?xi64>
// CHECK: tiny.fetch %[[LABEL]], %[[NUMBERS]]
tiny.function step batch 4 {
  %x = tiny.input "x" : tensor<4x3xf32>
  %label = tiny.input "label" : tensor<4xi64>
}

// Outside training the rows come in order, and a short batch repeats its last one.
// CHECK-LABEL: tiny.function predict
// CHECK: tiny.control valid_rows
// CHECK: %[[PLACES:.*]] = tiny.binary min
// CHECK: tiny.control first_row
// CHECK: %[[NUMBERS:.*]] = tiny.binary add %[[PLACES]]
// CHECK: tiny.fetch %{{.*}}, %[[NUMBERS]]
tiny.function predict batch 4 {
  %x = tiny.input "x" : tensor<4x3xf32>
}

// -----

// CHECK-LABEL: sampler sequential
// CHECK: tiny.control steps_per_epoch
// CHECK: tiny.fetch
tiny.model "m" sampler sequential
tiny.source "x" : tensor<f32>
tiny.function step batch 4 {
  %x = tiny.input "x" : tensor<4xf32>
}

// -----

// CHECK-LABEL: sampler random
// CHECK: %[[OFFSET:.*]] = tiny.control row_offset
// CHECK: tiny.random %[[OFFSET]]
// CHECK: tiny.fetch
tiny.model "m" sampler random
tiny.source "x" : tensor<f32>
tiny.function step batch 4 {
  %x = tiny.input "x" : tensor<4xf32>
}
