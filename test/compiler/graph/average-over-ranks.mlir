// RUN: tinyc-opt %s --average-over-ranks | FileCheck %s --implicit-check-not=tiny.all_reduce

!v = tensor<4xf32>
tiny.source "x" : tensor<f32>
tiny.state buffer @own : !v
tiny.state buffer @shared : !v
tiny.state buffer @count : tensor<4xi64>
tiny.state accumulator @sum : !v

// CHECK-LABEL: tiny.function distributed step
tiny.function distributed step batch 4 {
  // CHECK: %[[X:.*]] = tiny.input
  %x = tiny.input "x" : !v

  // CHECK: %[[SUM:.*]] = tiny.all_reduce %[[X]] like @own
  // CHECK: tiny.control ranks
  // CHECK: %[[MEAN:.*]] = tiny.binary div %[[SUM]]
  // CHECK: tiny.write @own, %[[MEAN]]
  tiny.write @own, %x : !v

  // What follows from an all-reduce is equal already, and an accumulator stays each rank's own.
  // CHECK: tiny.all_reduce %[[X]] :
  // CHECK: tiny.write @sum, %[[X]]
  %all = tiny.all_reduce %x : !v
  %negated = tiny.unary neg %all : !v
  tiny.write @shared, %negated : !v
  tiny.write @sum, %x : !v

  // CHECK: %[[OLD:.*]] = tiny.read @count
  // CHECK: tiny.binary sub %{{.*}}, %[[OLD]]
  // CHECK: tiny.all_reduce
  // CHECK: %[[NEW:.*]] = tiny.binary add %[[OLD]]
  // CHECK: tiny.write @count, %[[NEW]]
  %whole = tiny.cast %x : (!v) -> tensor<4xi64>
  tiny.write @count, %whole : tensor<4xi64>

  // Draws by row differ between ranks, and others do not.
  // CHECK: tiny.all_reduce
  // CHECK: tiny.result fault
  // CHECK-NEXT: tiny.constant
  // CHECK-NEXT: tiny.random
  // CHECK-NEXT: tiny.result metric
  %offset = tiny.control row_offset : tensor<i64>
  %by_row = tiny.random %offset stream 1 : (tensor<i64>) -> tensor<f32>
  tiny.result fault "unlucky" %by_row : tensor<f32>
  %zero = tiny.constant dense<0> : tensor<i64>
  %common = tiny.random %zero stream 2 : (tensor<i64>) -> tensor<f32>
  tiny.result metric "common" %common : tensor<f32>
}

// CHECK-LABEL: tiny.function step
tiny.function step batch 4 {
  %x = tiny.input "x" : !v
  tiny.write @own, %x : !v
}
