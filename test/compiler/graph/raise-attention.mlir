// RUN: tinyc-opt %s --raise-attention | FileCheck %s

!x = tensor<8x4xf32>
!scores = tensor<8x8xf32>
#queries = affine_map<(i, j, e) -> (i, e)>
#keys = affine_map<(i, j, e) -> (j, e)>
#scores = affine_map<(i, j, e) -> (i, j)>
tiny.state buffer @x : !x

// The scale and the mask of the future become attributes.
// CHECK-LABEL: tiny.function predict
// CHECK-NEXT: %[[X:.*]] = tiny.read
// CHECK-NEXT: tiny.attention %[[X]], %[[X]], %[[X]] {causal, scale = 2.500000e-01 : f64}
// CHECK-NEXT: tiny.result
tiny.function predict batch 1 {
  %x = tiny.read @x : !x
  %products = tiny.contract %x, %x loops [8, 8, 4] maps [#queries, #keys, #scores]
      : (!x, !x) -> !scores
  %four = tiny.constant dense<4.0> : !scores
  %scores = tiny.binary div %products, %four : !scores
  %i = tiny.iota axis 0 : tensor<8x8xi64>
  %j = tiny.iota axis 1 : tensor<8x8xi64>
  %future = tiny.compare gt %j, %i : (tensor<8x8xi64>, tensor<8x8xi64>) -> tensor<8x8xi1>
  %lowest = tiny.constant dense<0xFF800000> : !scores
  %masked = tiny.select %future, %lowest, %scores : (tensor<8x8xi1>, !scores, !scores) -> !scores
  %weights = tiny.softmax %masked axis 1 : !scores
  %y = tiny.contract %weights, %x loops [8, 8, 4] maps [#scores, #keys, #queries]
      : (!scores, !x) -> !x
  tiny.result output "y" %y : !x
}

// The op cannot give its probabilities.
// CHECK-LABEL: tiny.function evaluate
// CHECK-NOT: tiny.attention
tiny.function evaluate batch 1 {
  %x = tiny.read @x : !x
  %scores = tiny.contract %x, %x loops [8, 8, 4] maps [#queries, #keys, #scores]
      : (!x, !x) -> !scores
  %weights = tiny.softmax %scores axis 1 : !scores
  %y = tiny.contract %weights, %x loops [8, 8, 4] maps [#scores, #keys, #queries]
      : (!scores, !x) -> !x
  tiny.result output "y" %y : !x
  tiny.result output "weights" %weights : !scores
}
