// RUN: tinyc-opt %s --fold-constants --canonicalize | FileCheck %s

!places = tensor<4xi64>

// A table that counts along its axis is an iota, whatever it was computed from.
// CHECK-LABEL: tiny.function predict
// CHECK-NEXT: %[[PLACES:.*]] = tiny.iota axis 0
// CHECK-NEXT: tiny.result output "y" %[[PLACES]]
tiny.function predict batch 1 {
  %counts = tiny.constant dense<[1, 3, 5, 7]> : !places
  %others = tiny.constant dense<[1, 2, 3, 4]> : !places
  %y = tiny.binary sub %counts, %others : !places
  tiny.result output "y" %y : !places
}

// A comparison that holds everywhere is a fill.
// CHECK-LABEL: tiny.function evaluate
// CHECK-NEXT: %[[TRUE:.*]] = tiny.constant dense<true>
// CHECK-NEXT: tiny.result output "y" %[[TRUE]]
tiny.function evaluate batch 1 {
  %places = tiny.iota axis 0 : !places
  %bounds = tiny.constant dense<[4, 9, 4, 9]> : !places
  %y = tiny.compare lt %places, %bounds : (!places, !places) -> tensor<4xi1>
  tiny.result output "y" %y : tensor<4xi1>
}
