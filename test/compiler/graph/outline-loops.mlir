// RUN: tinyc-opt %s --outline-loops | FileCheck %s

!entry = tensor<4xf32>
!all = tensor<9x4xf32>
tiny.state buffer @first : !entry
tiny.state buffer @all : !all

// CHECK-LABEL: tiny.function predict
// CHECK: %[[SUMS:.*]]:2 = tiny.repeat "loop0" count 9 {{.*}} gives [@loop0.1, @loop0.3]
// CHECK: tiny.result output "sums" %[[SUMS]]#1
// CHECK: tiny.state carry @loop0.0 : tensor<i64>
// CHECK: tiny.state carry @loop0.1 : tensor<4xf32>
// CHECK: tiny.state sequence @loop0.2 : tensor<9x4xf32>
// CHECK-LABEL: tiny.function body
// CHECK: %[[SO_FAR:.*]] = tiny.read @loop0.1
// CHECK: tiny.gather
// CHECK: %[[NEXT:.*]] = tiny.binary add %[[SO_FAR]]
// CHECK: tiny.write @loop0.1, %[[NEXT]]
// CHECK: %[[PUT:.*]] = tiny.put
// CHECK: tiny.write @loop0.3, %[[PUT]]
// CHECK: tiny.write @loop0.0
tiny.function predict batch 1 {
  %first = tiny.read @first : !entry
  %all = tiny.read @all : !all
  %sum, %sums = tiny.scan length 9 carries (%first) sequences (%all) invariants ()
      : (!entry, !all) -> (!entry, !all) {
  ^bb0(%so_far: !entry, %entry: !entry):
    %next = tiny.binary add %so_far, %entry : !entry
    tiny.yield %next, %next : !entry, !entry
  }
  tiny.result output "sums" %sums : !all
}
