// RUN: tinyc-opt %s --mlir-print-local-scope | FileCheck %s
// RUN: tinyc-opt %s --mlir-print-op-generic | tinyc-opt --mlir-print-local-scope | FileCheck %s
// RUN: tinyc-opt %s --verify-roundtrip

// CHECK: tiny.model "m" sampler sequential {accumulate = 2 : i64, epochs = 3 : i64, eval_every_epoch}
tiny.model "m" sampler sequential {accumulate = 2, epochs = 3, eval_every_epoch}
// CHECK: tiny.source "x" : tensor<6xf32>
tiny.source "x" : tensor<6xf32>
// CHECK: tiny.state parameter @l1.weight {whitening_eps = 5.000000e-01 : f64} : tensor<6xf32>
tiny.state parameter @l1.weight {whitening_eps = 0.5} : tensor<6xf32>
// CHECK: tiny.state buffer @"mean/of x" : tensor<6xf32>
tiny.state buffer @"mean/of x" : tensor<6xf32>

// CHECK-LABEL: tiny.function step batch 4 attributes {whole_batches = "why"} {
tiny.function step batch 4 attributes {whole_batches = "why"} {
  // CHECK: tiny.input "x" : tensor<4x6xf32>
  %x = tiny.input "x" : tensor<4x6xf32>
  // CHECK: tiny.rows "x" : tensor<?x6xf32>
  %rows = tiny.rows "x" : tensor<?x6xf32>
  // CHECK: tiny.control total_steps : tensor<i64>
  %n = tiny.control total_steps : tensor<i64>
  // CHECK: tiny.iota axis 0 : tensor<4xi64>
  %places = tiny.iota axis 0 : tensor<4xi64>
  // CHECK: tiny.shuffle %3 of %2 epoch %2
  %numbers = tiny.shuffle %places of %n epoch %n
      : (tensor<4xi64>, tensor<i64>, tensor<i64>) -> tensor<4xi64>
  // CHECK: tiny.fetch %1, %4 : (tensor<?x6xf32>, tensor<4xi64>) -> tensor<4x6xf32>
  %batch = tiny.fetch %rows, %numbers : (tensor<?x6xf32>, tensor<4xi64>) -> tensor<4x6xf32>
  // CHECK: tiny.read @l1.weight : tensor<6xf32>
  %w = tiny.read @l1.weight : tensor<6xf32>
  // CHECK: tiny.compare ge %6, %6 : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xi1>
  %valid = tiny.compare ge %w, %w : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xi1>
  // CHECK: tiny.check %6, %7, "a \22NaN\22" : tensor<6xf32>, tensor<6xi1>
  %checked = tiny.check %w, %valid, "a \"NaN\"" : tensor<6xf32>, tensor<6xi1>
  // CHECK: tiny.track @"mean/of x", %0 : tensor<4x6xf32> {
  // CHECK-NEXT: ^bb0(%arg0: tensor<6xf32>):
  // CHECK-NEXT: tiny.yield %arg0 : tensor<6xf32>
  %tracked = tiny.track @"mean/of x", %x : tensor<4x6xf32> {
  ^bb0(%old: tensor<6xf32>):
    tiny.yield %old : tensor<6xf32>
  }
  // CHECK: tiny.count %0 axes [0, 1] : (tensor<4x6xf32>) -> tensor<f32>
  %loss = tiny.count %x axes [0, 1] : (tensor<4x6xf32>) -> tensor<f32>
  // CHECK: %11:2 = tiny.grad %10 : tensor<f32> wrt %6, %0 : tensor<6xf32>, tensor<4x6xf32>
  %dw, %dx = tiny.grad %loss : tensor<f32> wrt %w, %x : tensor<6xf32>, tensor<4x6xf32>
  // CHECK: tiny.step_gradient @l1.weight, %11#0 {unreached} : tensor<6xf32>
  %g = tiny.step_gradient @l1.weight, %dw {unreached} : tensor<6xf32>
  // CHECK: tiny.optimize lazy @l1.weight, %6 slots ["momentum"] : tensor<6xf32> {
  // CHECK: tiny.yield %arg1, %12 : tensor<6xf32>, tensor<6xf32>
  %new = tiny.optimize lazy @l1.weight, %w slots ["momentum"] : tensor<6xf32> {
  ^bb0(%old: tensor<6xf32>, %momentum: tensor<6xf32>):
    tiny.yield %momentum, %g : tensor<6xf32>, tensor<6xf32>
  }
  // CHECK: tiny.write @"mean/of x", %6 : tensor<6xf32>
  tiny.write @"mean/of x", %w : tensor<6xf32>
  // CHECK: tiny.result output "y" %0 {per_row = 1 : i64} : tensor<4x6xf32>
  tiny.result output "y" %x {per_row = 1} : tensor<4x6xf32>
}

// CHECK-LABEL: tiny.function evaluate batch 4 {
tiny.function evaluate batch 4 {
  // CHECK: tiny.constant dense<5.000000e-01> : tensor<4x6xf32>
  %x = tiny.constant dense<0.5> : tensor<4x6xf32>
  %i = tiny.iota axis 1 : tensor<4x6xi64>
  %offset = tiny.control row_offset : tensor<i64>
  %mask = tiny.constant dense<true> : tensor<4x6xi1>
  // CHECK: tiny.random %2 stream -7 : (tensor<i64>) -> tensor<4xf32>
  %random = tiny.random %offset stream -7 : (tensor<i64>) -> tensor<4xf32>
  // CHECK: tiny.unary relu %1 : tensor<4x6xi64>
  %unary = tiny.unary relu %i : tensor<4x6xi64>
  // CHECK: tiny.binary max %3, %3 : tensor<4x6xi1>
  %binary = tiny.binary max %mask, %mask : tensor<4x6xi1>
  // CHECK: tiny.select %3, %0, %0
  %select = tiny.select %mask, %x, %x
      : (tensor<4x6xi1>, tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<4x6xf32>
  // CHECK: tiny.cast %0 : (tensor<4x6xf32>) -> tensor<4x6xi8>
  %cast = tiny.cast %x : (tensor<4x6xf32>) -> tensor<4x6xi8>
  // CHECK: tiny.detach %0 : tensor<4x6xf32>
  %detach = tiny.detach %x : tensor<4x6xf32>
  // CHECK: tiny.batch_axis %0 axis 0 : tensor<4x6xf32>
  %marked = tiny.batch_axis %x axis 0 : tensor<4x6xf32>
  // CHECK: tiny.reshape %0 : (tensor<4x6xf32>) -> tensor<24xf32>
  %reshape = tiny.reshape %x : (tensor<4x6xf32>) -> tensor<24xf32>
  // CHECK: tiny.broadcast %0 axes [2, 0] : (tensor<4x6xf32>) -> tensor<6x5x4xf32>
  %broadcast = tiny.broadcast %x axes [2, 0] : (tensor<4x6xf32>) -> tensor<6x5x4xf32>
  // CHECK: tiny.slice %0 axis 1 start 5 step -2 : (tensor<4x6xf32>) -> tensor<4x3xf32>
  %slice = tiny.slice %x axis 1 start 5 step -2 : (tensor<4x6xf32>) -> tensor<4x3xf32>
  // CHECK: tiny.pad %0 axis 0 start 1 step 2 fill 0xFFF0000000000000
  %pad = tiny.pad %x axis 0 start 1 step 2 fill 0xFFF0000000000000
      : (tensor<4x6xf32>) -> tensor<8x6xf32>
  // CHECK: tiny.concat %0, %13 axis 1 : (tensor<4x6xf32>, tensor<4x3xf32>) -> tensor<4x9xf32>
  %concat = tiny.concat %x, %slice axis 1 : (tensor<4x6xf32>, tensor<4x3xf32>) -> tensor<4x9xf32>
  // CHECK: tiny.unfold %0 axis 1 start -1 stride 2 dilation 3 fill 0.000000e+00
  %windows = tiny.unfold %x axis 1 start -1 stride 2 dilation 3 fill 0.0
      : (tensor<4x6xf32>) -> tensor<4x3x2xf32>
  // CHECK: tiny.fold %16 axis 1 start -1 stride 2 dilation 3
  %fold = tiny.fold %windows axis 1 start -1 stride 2 dilation 3
      : (tensor<4x3x2xf32>) -> tensor<4x6xf32>
  // CHECK: tiny.gather %13, %1 axis 1
  %gather = tiny.gather %slice, %i axis 1 : (tensor<4x3xf32>, tensor<4x6xi64>) -> tensor<4x6xf32>
  // CHECK: tiny.scatter sum %0, %1 axis 1
  %sums = tiny.scatter sum %x, %i axis 1 : (tensor<4x6xf32>, tensor<4x6xi64>) -> tensor<4x3xf32>
  // CHECK: tiny.reduce argmax %0 axes [0, 1] : (tensor<4x6xf32>) -> tensor<i8>
  %reduce = tiny.reduce argmax %x axes [0, 1] : (tensor<4x6xf32>) -> tensor<i8>
  // CHECK: tiny.contract %0, %4 loops [4, 3, 4] maps [affine_map<(d0, d1, d2) -> (d0, d1 * 2 + d2 - 1)>,
  %contract = tiny.contract %x, %random loops [4, 3, 4] maps [
      affine_map<(n, o, t) -> (n, o * 2 + t - 1)>, affine_map<(n, o, t) -> (t)>,
      affine_map<(n, o, t) -> (n, o)>] : (tensor<4x6xf32>, tensor<4xf32>) -> tensor<4x3xf32>
  // CHECK: tiny.transform %0 matrices [dense<1.000000e+00> : tensor<2x6xf64>] {flush}
  %transform = tiny.transform %x matrices [dense<1.0> : tensor<2x6xf64>] {flush}
      : (tensor<4x6xf32>) -> tensor<4x2xf32>
  // CHECK: tiny.softmax %0 axis 0 : tensor<4x6xf32>
  %softmax = tiny.softmax %x axis 0 : tensor<4x6xf32>
  // CHECK: tiny.softmax log %0 axis 1 : tensor<4x6xf32>
  %log = tiny.softmax log %x axis 1 : tensor<4x6xf32>
  // CHECK: tiny.normalize %0 axes [0] eps 2.500000e-01 : tensor<4x6xf32>, tensor<6xf32>
  %y, %mean, %variance = tiny.normalize %x axes [0] eps 0.25 : tensor<4x6xf32>, tensor<6xf32>
  // CHECK: tiny.whole_batches %0, "why" : tensor<4x6xf32>
  %whole = tiny.whole_batches %x, "why" : tensor<4x6xf32>
  // CHECK: tiny.argsort descending %4 : (tensor<4xf32>) -> tensor<4xi64>
  %order = tiny.argsort descending %random : (tensor<4xf32>) -> tensor<4xi64>
  // CHECK: tiny.put %0, %{{.*}} into %14
  %put = tiny.put %x, %order into %pad
      : (tensor<4x6xf32>, tensor<4xi64>, tensor<8x6xf32>) -> tensor<8x6xf32>
  // CHECK: tiny.attention %0, %0, %0 {causal, scale = 5.000000e-01 : f64}
  %attended:3 = tiny.attention %x, %x, %x {causal, scale = 0.5}
      : (tensor<4x6xf32>, tensor<4x6xf32>, tensor<4x6xf32>)
      -> (tensor<4x6xf32>, tensor<4xf32>, tensor<4xf32>)
  // CHECK: tiny.scan reverse length 4 carries (%2) sequences (%0) invariants ()
  %last, %stack = tiny.scan reverse length 4 carries (%offset) sequences (%x) invariants ()
      : (tensor<i64>, tensor<4x6xf32>) -> (tensor<i64>, tensor<4x6xf32>) {
  ^bb0(%carry: tensor<i64>, %entry: tensor<6xf32>):
    tiny.yield %carry, %entry : tensor<i64>, tensor<6xf32>
  }
}
