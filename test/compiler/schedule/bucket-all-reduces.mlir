// RUN: tinyc-opt %s --lower-to-nests --order-kernels --bucket-all-reduces --plan-memory \
// RUN:   | FileCheck %s --implicit-check-not=tiny.all_reduce

!small = tensor<4xf32>
!large = tensor<16384xf32>
tiny.state parameter @a : !small
tiny.state parameter @b : !small
tiny.state parameter @c : !large

// A full bucket starts at once, and its update waits until nothing else is left to send. Small
// tensors travel together, end to end.
// CHECK-LABEL: batch 1 {
// CHECK: math.exp
// CHECK: %[[FIRST:.*]] = kernel.start_all_reduce %{{[0-9]+}} : tensor<16384xf32>
// CHECK: places [#kernel.place<workspace + [[#SOURCE:]]>] -> tensor<4xf32>
// CHECK: math.sin
// CHECK: places [#kernel.place<workspace + [[#SOURCE + 64]]>] -> tensor<4xf32>
// CHECK: math.cos
// CHECK: %[[SECOND:.*]] = kernel.start_all_reduce %{{.*}}, %{{.*}} :
// CHECK: kernel.wait_all_reduce %[[FIRST]]
// CHECK: math.sqrt
// CHECK: kernel.wait_all_reduce %[[SECOND]] places [#kernel.place<workspace + [[#TARGET:]]>,
// CHECK-SAME: #kernel.place<workspace + [[#TARGET + 64]]>]
tiny.function distributed step batch 1 {
  %c = tiny.read @c : !large
  %dc = tiny.unary exp %c : !large
  %sc = tiny.all_reduce %dc : !large
  %nc = tiny.unary sqrt %sc : !large
  tiny.write @c, %nc : !large
  %a = tiny.read @a : !small
  %da = tiny.unary sin %a : !small
  %sa = tiny.all_reduce %da : !small
  tiny.write @a, %sa : !small
  %b = tiny.read @b : !small
  %db = tiny.unary cos %b : !small
  %sb = tiny.all_reduce %db : !small
  tiny.write @b, %sb : !small
}

// A sum that another depends on goes alone, and is awaited at once.
// CHECK-LABEL: batch 2 {
// CHECK: math.sin
// CHECK: math.cos
// CHECK: %[[URGENT:.*]] = kernel.start_all_reduce %{{[0-9]+}} :
// CHECK-NEXT: kernel.wait_all_reduce %[[URGENT]]
// CHECK: math.exp
// CHECK: kernel.start_all_reduce %{{.*}}, %{{.*}} :
// CHECK-NEXT: kernel.wait_all_reduce
tiny.function distributed step batch 2 {
  %a = tiny.read @a : !small
  %da = tiny.unary sin %a : !small
  %sa = tiny.all_reduce %da : !small
  tiny.write @a, %sa : !small
  %b = tiny.read @b : !small
  %statistic = tiny.unary cos %b : !small
  %pooled = tiny.all_reduce %statistic : !small
  %db = tiny.unary exp %pooled : !small
  %sb = tiny.all_reduce %db : !small
  tiny.write @b, %sb : !small
}
