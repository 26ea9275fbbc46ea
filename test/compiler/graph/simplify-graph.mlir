// RUN: tinyc-opt %s --simplify-graph | FileCheck %s

!x = tensor<2x3xf32>
tiny.state buffer @x : !x
tiny.state buffer @index : tensor<2x1xi64>

// CHECK-LABEL: batch 1 {
// CHECK: %[[X:.*]] = tiny.read
// CHECK: tiny.reduce max %[[X]] axes [1]
// CHECK: %[[SHIFTED:.*]] = tiny.binary sub %[[X]]
// CHECK: tiny.unary exp %[[SHIFTED]]
// CHECK: tiny.unary log
// CHECK: %[[Y:.*]] = tiny.binary sub %[[SHIFTED]]
// CHECK: tiny.result output "y" %[[Y]]
tiny.function predict batch 1 {
  %x = tiny.read @x : !x
  %y = tiny.softmax log %x axis 1 : !x
  tiny.result output "y" %y : !x
}

// The variance is that of the centred values, never E[x²] − E[x]². Their mean corrects the first.
// CHECK-LABEL: batch 2 {
// CHECK: %[[X:.*]] = tiny.read
// CHECK: %[[CENTRED:.*]] = tiny.binary sub %[[X]]
// CHECK: tiny.reduce sum %[[CENTRED]]
// CHECK: tiny.binary mul %[[CENTRED]], %[[CENTRED]]
// CHECK: tiny.unary rsqrt
// CHECK: %[[CORRECTED:.*]] = tiny.binary sub %[[X]]
// CHECK: %[[Y:.*]] = tiny.binary mul %[[CORRECTED]]
// CHECK: tiny.result output "y" %[[Y]]
tiny.function predict batch 2 {
  %x = tiny.read @x : !x
  %y, %mean, %variance = tiny.normalize %x axes [1] eps 0.1 : !x, tensor<2xf32>
  tiny.result output "y" %y : !x
}

// Both come down to one maximum. The first place that has it, or a NaN, wins.
// CHECK-LABEL: batch 3 {
// CHECK: %[[X:.*]] = tiny.read
// CHECK: %[[MAX:.*]] = tiny.reduce max %[[X]]
// CHECK-NOT: tiny.reduce
// CHECK: tiny.compare ne %[[X]], %[[X]]
// CHECK: tiny.reduce min
// CHECK: tiny.result output "max" %[[MAX]]
tiny.function predict batch 3 {
  %x = tiny.read @x : !x
  %max = tiny.reduce first_max %x axes [1] : (!x) -> tensor<2xf32>
  %place = tiny.reduce argmax %x axes [1] : (!x) -> tensor<2xi64>
  tiny.result output "max" %max : tensor<2xf32>
  tiny.result output "place" %place : tensor<2xi64>
}

// CHECK-LABEL: batch 4 {
// CHECK: %[[X:.*]] = tiny.read
// CHECK: %[[SQUARE:.*]] = tiny.binary mul %[[X]], %[[X]]
// CHECK: %[[ROOT:.*]] = tiny.unary sqrt %[[SQUARE]]
// CHECK: tiny.binary pow %[[ROOT]]
tiny.function predict batch 4 {
  %x = tiny.read @x : !x
  %two = tiny.constant dense<2.0> : !x
  %half = tiny.constant dense<0.5> : !x
  %other = tiny.constant dense<2.5> : !x
  %square = tiny.binary pow %x, %two : !x
  %root = tiny.binary pow %square, %half : !x
  %y = tiny.binary pow %root, %other : !x
  tiny.result output "y" %y : !x
}

// Markers, repeated ops and unused ops go.
// CHECK-LABEL: batch 1 {
// CHECK-NEXT: %[[X:.*]] = tiny.read
// CHECK-NEXT: %[[EXP:.*]] = tiny.unary exp %[[X]]
// CHECK-NEXT: tiny.binary add %[[EXP]], %[[EXP]]
// CHECK-NEXT: tiny.constant dense<3.000000e+00> : tensor<f32>
// CHECK-NEXT: tiny.result
tiny.function evaluate batch 1 {
  %x = tiny.read @x : !x
  %cut = tiny.detach %x : !x
  %marked = tiny.batch_axis %x axis 0 : !x
  %a = tiny.unary exp %cut : !x
  %b = tiny.unary exp %marked : !x
  %unused = tiny.unary sin %a : !x
  %y = tiny.binary add %a, %b : !x
  %count = tiny.count %x axes [1] : (!x) -> tensor<f32>
  tiny.result output "y" %y : !x
  tiny.result metric "count" %count : tensor<f32>
}

// One index per row cannot collide.
// CHECK-LABEL: batch 5 {
// CHECK-NOT: tiny.scatter
// CHECK: %[[Y:.*]] = tiny.select
// CHECK: tiny.result output "y" %[[Y]]
tiny.function predict batch 5 {
  %ones = tiny.constant dense<1.0> : tensor<2x1xf32>
  %index = tiny.read @index : tensor<2x1xi64>
  %y = tiny.scatter sum %ones, %index axis 1 : (tensor<2x1xf32>, tensor<2x1xi64>) -> !x
  tiny.result output "y" %y : !x
}

// A wide concatenation becomes a tree.
// CHECK-LABEL: batch 6 {
// CHECK: %[[PART:.*]] = tiny.concat
// CHECK: tiny.concat %[[PART]], {{.*}} -> tensor<18x3xf32>
tiny.function predict batch 6 {
  %x = tiny.read @x : !x
  %y = tiny.concat %x, %x, %x, %x, %x, %x, %x, %x, %x axis 0
      : (!x, !x, !x, !x, !x, !x, !x, !x, !x) -> tensor<18x3xf32>
  tiny.result output "y" %y : tensor<18x3xf32>
}

// Padded slices that tile an axis are joined. With a gap between them they are still added.
// CHECK-LABEL: batch 9 {
// CHECK: %[[X:.*]] = tiny.read
// CHECK: %[[EXP:.*]] = tiny.unary exp
// CHECK: %[[JOINED:.*]] = tiny.concat %[[EXP]], %[[X]] axis 1
// CHECK: %[[ADDED:.*]] = tiny.binary add
// CHECK: tiny.result output "joined" %[[JOINED]]
// CHECK: tiny.result output "added" %[[ADDED]]
tiny.function predict batch 9 {
  %x = tiny.read @x : !x
  %exp = tiny.unary exp %x : !x
  %right = tiny.pad %x axis 1 start 3 step 1 fill 0.0 : (!x) -> tensor<2x6xf32>
  %left = tiny.pad %exp axis 1 start 0 step 1 fill 0.0 : (!x) -> tensor<2x6xf32>
  %joined = tiny.binary add %right, %left : tensor<2x6xf32>
  %far = tiny.pad %x axis 1 start 4 step 1 fill 0.0 : (!x) -> tensor<2x7xf32>
  %near = tiny.pad %exp axis 1 start 0 step 1 fill 0.0 : (!x) -> tensor<2x7xf32>
  %added = tiny.binary add %far, %near : tensor<2x7xf32>
  tiny.result output "joined" %joined : tensor<2x6xf32>
  tiny.result output "added" %added : tensor<2x7xf32>
}
