// RUN: tinyc-opt %s --expand-sorts | FileCheck %s --implicit-check-not=tiny.argsort

tiny.state buffer @short : tensor<10xf32>
tiny.state buffer @long : tensor<4000xf32>
tiny.function predict batch 1 {
  %short = tiny.read @short : tensor<10xf32>
  %long = tiny.read @long : tensor<4000xf32>
  // Every pair is compared.
  // CHECK: tiny.reduce sum {{.*}} : (tensor<10x10xi32>)
  %ranked = tiny.argsort %short : (tensor<10xf32>) -> tensor<10xi64>
  // CHECK: tiny.scan length 3
  %selected = tiny.argsort descending %long : (tensor<4000xf32>) -> tensor<3xi64>
  // A bitonic network of 2^12 elements has 12 · 13 / 2 stages.
  // CHECK: tiny.scan length 78
  %merged = tiny.argsort %long : (tensor<4000xf32>) -> tensor<4000xi64>
}
