// RUN: tinyc-opt %s --split-input-file --verify-diagnostics

// One case for each constraint of TinyTensorOps.td and its verifiers.

// expected-error@+1 {{must be statically shaped tensor of}}
%y = tiny.constant dense<0.0> : tensor<2xf64>

// -----

// expected-error@+1 {{must be statically shaped tensor of}}
%y = tiny.iota axis 0 : tensor<?xi64>

// -----

// expected-error@+1 {{gives integers, not 'f32'}}
%y = tiny.iota axis 0 : tensor<2xf32>

// -----

// expected-error@+1 {{gives integers, not 'i1'}}
%y = tiny.iota axis 0 : tensor<2xi1>

// -----

// expected-error@+1 {{axis 1 is not one of 'tensor<2xi64>'}}
%y = tiny.iota axis 1 : tensor<2xi64>

// -----

%offset = tiny.constant dense<0> : tensor<i64>
// expected-error@+1 {{gives f32 or i64, not 'i32'}}
%y = tiny.random %offset stream 0 : (tensor<i64>) -> tensor<2xi32>

// -----

%offset = tiny.constant dense<0> : tensor<2xi64>
// expected-error@+1 {{needs a scalar, not 'tensor<2xi64>'}}
%y = tiny.random %offset stream 0 : (tensor<2xi64>) -> tensor<3xf32>

// -----

%i = tiny.constant dense<0> : tensor<2xi64>
%n = tiny.constant dense<0> : tensor<i64>
// expected-error@+1 {{needs a scalar, not 'tensor<2xi64>'}}
%y = tiny.shuffle %i of %n epoch %i : (tensor<2xi64>, tensor<i64>, tensor<2xi64>) -> tensor<2xi64>

// -----

%i = tiny.constant dense<0> : tensor<2xi64>
%n = tiny.constant dense<0> : tensor<i64>
// expected-error@+1 {{result is 'tensor<3xi64>', but should be 'tensor<2xi64>'}}
%y = tiny.shuffle %i of %n epoch %n : (tensor<2xi64>, tensor<i64>, tensor<i64>) -> tensor<3xi64>

// -----

%i = tiny.constant dense<0> : tensor<2xi64>
// expected-error@+1 {{exp does not take 'i64'}}
%y = tiny.unary exp %i : tensor<2xi64>

// -----

%m = tiny.constant dense<false> : tensor<2xi1>
// expected-error@+1 {{neg does not take 'i1'}}
%y = tiny.unary neg %m : tensor<2xi1>

// -----

%m = tiny.constant dense<false> : tensor<2xi1>
// expected-error@+1 {{add does not take 'i1'}}
%y = tiny.binary add %m, %m : tensor<2xi1>

// -----

%i = tiny.constant dense<0> : tensor<2xi32>
// expected-error@+1 {{pow does not take 'i32'}}
%y = tiny.binary pow %i, %i : tensor<2xi32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
%b = tiny.constant dense<0.0> : tensor<3xf32>
// expected-error@+1 {{requires the same type for all operands and results}}
%y = "tiny.binary"(%x, %b) <{kind = 0 : i32}>
    : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{result is 'tensor<2x3xf32>', but should be 'tensor<2x3xi1>'}}
%y = tiny.compare lt %x, %x : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>

// -----

%a = tiny.constant dense<0.0> : tensor<2xf32>
%i = tiny.constant dense<0> : tensor<2xi64>
// expected-error@+1 {{requires all operands to have the same type}}
%y = tiny.compare lt %a, %i : (tensor<2xf32>, tensor<2xi64>) -> tensor<2xi1>

// -----

%a = tiny.constant dense<0.0> : tensor<2xf32>
// expected-error@+1 {{operand #0 must be statically shaped tensor of 1-bit}}
%y = tiny.select %a, %a, %a : (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>

// -----

%m = tiny.constant dense<false> : tensor<2xi1>
%a = tiny.constant dense<0.0> : tensor<2xf32>
// expected-error@+1 {{all of {on_true, on_false, result} have same type}}
%y = tiny.select %m, %a, %m : (tensor<2xi1>, tensor<2xf32>, tensor<2xi1>) -> tensor<2xf32>

// -----

%m = tiny.constant dense<false> : tensor<i1>
%a = tiny.constant dense<0.0> : tensor<2xf32>
// expected-error@+1 {{all of {condition, result} have same shape}}
%y = tiny.select %m, %a, %a : (tensor<i1>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{all of {input, result} have same shape}}
%y = tiny.cast %x : (tensor<2x3xf32>) -> tensor<6xi32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{requires the same type for all operands and results}}
%y = "tiny.detach"(%x) : (tensor<2x3xf32>) -> tensor<6xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{axis -1 is not one of 'tensor<2x3xf32>'}}
%y = tiny.batch_axis %x axis -1 : tensor<2x3xf32>

// -----

tiny.function evaluate batch 2 {
  %x = tiny.constant dense<0.0> : tensor<2x3xf32>
  // expected-error@+1 {{axis 1 of 'tensor<2x3xf32>' is no multiple of the batch, 2}}
  %y = tiny.batch_axis %x axis 1 : tensor<2x3xf32>
}

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{axes [1, 0] are not ascending}}
%y = tiny.count %x axes [1, 0] : (tensor<2x3xf32>) -> tensor<f32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{result is 'tensor<i64>', but should be 'tensor<f32>'}}
%y = tiny.count %x axes [0] : (tensor<2x3xf32>) -> tensor<i64>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{turns 6 elements into 5}}
%y = tiny.reshape %x : (tensor<2x3xf32>) -> tensor<5xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{requires the same element type for all operands and results}}
%y = tiny.reshape %x : (tensor<2x3xf32>) -> tensor<6xi32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{axis 2 is not one of 'tensor<2x3xf32>'}}
%y = tiny.broadcast %x axes [0, 2] : (tensor<2x3xf32>) -> tensor<2x3xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x2xf32>
// expected-error@+1 {{axes [0, 0] are not ascending}}
%y = tiny.broadcast %x axes [0, 0] : (tensor<2x2xf32>) -> tensor<2x2xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<1x3xf32>
// expected-error@+1 {{axes [0, 1] of 'tensor<2x3xf32>' are not those of 'tensor<1x3xf32>'}}
%y = tiny.broadcast %x axes [0, 1] : (tensor<1x3xf32>) -> tensor<2x3xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{shapes [1, 2] and [2, 3] should differ only along axis 1}}
%y = tiny.slice %x axis 1 start 0 step 1 : (tensor<2x3xf32>) -> tensor<1x2xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{goes from 1 to 3 by 2 along an axis of size 3}}
%y = tiny.slice %x axis 1 start 1 step 2 : (tensor<2x3xf32>) -> tensor<2x2xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{goes from 0 to -1 by -1 along an axis of size 3}}
%y = tiny.slice %x axis 1 start 0 step -1 : (tensor<2x3xf32>) -> tensor<2x2xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{goes from 0 to 0 by 0}}
%y = tiny.slice %x axis 1 start 0 step 0 : (tensor<2x3xf32>) -> tensor<2x2xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{goes from 2 to 4 by 1 along an axis of size 4}}
%y = tiny.pad %x axis 1 start 2 step 1 fill 0.0 : (tensor<2x3xf32>) -> tensor<2x4xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{shapes [2, 3] and [2, 3] should differ only along axis 2}}
%y = tiny.pad %x axis 2 start 0 step 1 fill 0.0 : (tensor<2x3xf32>) -> tensor<2x3xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
%z = tiny.constant dense<0.0> : tensor<2x4xf32>
// expected-error@+1 {{shapes [2, 4] and [4, 3] should differ only along axis 0}}
%y = tiny.concat %x, %z axis 0 : (tensor<2x3xf32>, tensor<2x4xf32>) -> tensor<4x3xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{joins 4 entries into 5}}
%y = tiny.concat %x, %x axis 0 : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<5x3xf32>

// -----

// expected-error@+1 {{expected 1 or more operands}}
%y = tiny.concat axis 0 : () -> tensor<2xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{windows 'tensor<2x2xf32>' need one axis more than 'tensor<2x3xf32>'}}
%y = tiny.unfold %x axis 1 start 0 stride 1 dilation 1 fill 0.0
    : (tensor<2x3xf32>) -> tensor<2x2xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{shapes [1, 2] and [2, 3] should differ only along axis 1}}
%y = tiny.unfold %x axis 1 start 0 stride 1 dilation 1 fill 0.0
    : (tensor<2x3xf32>) -> tensor<1x2x2xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{attribute 'stride' failed to satisfy constraint}}
%y = tiny.unfold %x axis 1 start 0 stride 0 dilation 1 fill 0.0
    : (tensor<2x3xf32>) -> tensor<2x2x2xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{attribute 'dilation' failed to satisfy constraint}}
%y = tiny.fold %x axis 0 start 0 stride 1 dilation 0 : (tensor<2x3xf32>) -> tensor<4xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{windows 'tensor<2x3xf32>' need one axis more than 'tensor<2x3xf32>'}}
%y = tiny.fold %x axis 0 start 0 stride 1 dilation 1 : (tensor<2x3xf32>) -> tensor<2x3xf32>

// -----

%i = tiny.constant dense<0> : tensor<2x3xi32>
// expected-error@+1 {{operand #0 must be statically shaped tensor of 32-bit float}}
%y = tiny.fold %i axis 0 start 0 stride 1 dilation 1 : (tensor<2x3xi32>) -> tensor<4xi32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
%i = tiny.constant dense<0> : tensor<2x1xi32>
// expected-error@+1 {{operand #1 must be statically shaped tensor of 64-bit}}
%y = tiny.gather %x, %i axis 1 : (tensor<2x3xf32>, tensor<2x1xi32>) -> tensor<2x1xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
%i = tiny.constant dense<0> : tensor<2x1xi64>
// expected-error@+1 {{shapes [2, 3] and [2, 1] should differ only along axis 0}}
%y = tiny.gather %x, %i axis 0 : (tensor<2x3xf32>, tensor<2x1xi64>) -> tensor<2x1xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
%i = tiny.constant dense<0> : tensor<2x1xi64>
// expected-error@+1 {{result is 'tensor<2xf32>', but should be 'tensor<2x1xf32>'}}
%y = tiny.gather %x, %i axis 1 : (tensor<2x3xf32>, tensor<2x1xi64>) -> tensor<2xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
%i = tiny.constant dense<0> : tensor<2x1xi64>
// expected-error@+1 {{needs an index per element and a result of the same elements}}
%y = tiny.scatter sum %x, %i axis 1 : (tensor<2x3xf32>, tensor<2x1xi64>) -> tensor<2x5xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
%i = tiny.constant dense<0> : tensor<2x3xi64>
// expected-error@+1 {{needs an index per element and a result of the same elements}}
%y = tiny.scatter sum %x, %i axis 1 : (tensor<2x3xf32>, tensor<2x3xi64>) -> tensor<2x5xi64>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
%i = tiny.constant dense<0> : tensor<2x3xi64>
// expected-error@+1 {{shapes [2, 3] and [2, 5] should differ only along axis 0}}
%y = tiny.scatter sum %x, %i axis 0 : (tensor<2x3xf32>, tensor<2x3xi64>) -> tensor<2x5xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{axis 2 is not one of 'tensor<2x3xf32>'}}
%y = tiny.reduce sum %x axes [2] : (tensor<2x3xf32>) -> tensor<2xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{result is 'tensor<2x1xf32>', but should be 'tensor<2xf32>'}}
%y = tiny.reduce max %x axes [1] : (tensor<2x3xf32>) -> tensor<2x1xf32>

// -----

%m = tiny.constant dense<false> : tensor<2xi1>
// expected-error@+1 {{sum does not take 'i1'}}
%y = tiny.reduce sum %m axes [0] : (tensor<2xi1>) -> tensor<i1>

// -----

%x = tiny.constant dense<0.0> : tensor<257xf32>
// expected-error@+1 {{'i8' does not hold the place 256}}
%y = tiny.reduce argmax %x axes [0] : (tensor<257xf32>) -> tensor<i8>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{'f32' does not hold the place 2}}
%y = tiny.reduce argmax %x axes [1] : (tensor<2x3xf32>) -> tensor<2xf32>

// -----

%a = tiny.constant dense<0.0> : tensor<2x3xf32>
%b = tiny.constant dense<0.0> : tensor<3x4xf32>
// expected-error@+1 {{needs three maps, positive extents and an f32 result}}
%y = tiny.contract %a, %b loops [2, 4, 3] maps [
    affine_map<(i, j, k) -> (i, k)>,
    affine_map<(i, j, k) -> (k, j)>]
    : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>

// -----

%a = tiny.constant dense<0.0> : tensor<2x3xf32>
%b = tiny.constant dense<0.0> : tensor<3x4xf32>
// expected-error@+1 {{needs three maps, positive extents and an f32 result}}
%y = tiny.contract %a, %b loops [2, 4, 0] maps [
    affine_map<(i, j, k) -> (i, k)>,
    affine_map<(i, j, k) -> (k, j)>,
    affine_map<(i, j, k) -> (i, j)>]
    : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>

// -----

%a = tiny.constant dense<0.0> : tensor<2x3xf32>
%b = tiny.constant dense<0.0> : tensor<3x4xf32>
// expected-error@+1 {{needs three maps, positive extents and an f32 result}}
%y = tiny.contract %a, %b loops [2, 4, 3] maps [
    affine_map<(i, j, k) -> (i, k)>,
    affine_map<(i, j, k) -> (k, j)>,
    affine_map<(i, j, k) -> (i, j)>]
    : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xi32>

// -----

%a = tiny.constant dense<0.0> : tensor<2x3xf32>
%b = tiny.constant dense<0.0> : tensor<3x4xf32>
// expected-error@+1 {{map 0 does not take 4 loops to 'tensor<2x3xf32>'}}
%y = tiny.contract %a, %b loops [2, 4, 3, 1] maps [
    affine_map<(i, j, k) -> (i, k)>,
    affine_map<(i, j, k) -> (k, j)>,
    affine_map<(i, j, k) -> (i, j)>]
    : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>

// -----

%a = tiny.constant dense<0.0> : tensor<2x3xf32>
%b = tiny.constant dense<0.0> : tensor<3x4xf32>
// expected-error@+1 {{map 2 does not take 3 loops to 'tensor<2x4xf32>'}}
%y = tiny.contract %a, %b loops [2, 4, 3] maps [
    affine_map<(i, j, k) -> (i, k)>,
    affine_map<(i, j, k) -> (k, j)>,
    affine_map<(i, j, k) -> (i)>]
    : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>

// -----

%a = tiny.constant dense<0.0> : tensor<2x3xf32>
%b = tiny.constant dense<0.0> : tensor<3x4xf32>
// expected-error@+1 {{subscript 1 of map 0 is neither a loop nor a window}}
%y = tiny.contract %a, %b loops [2, 4, 3] maps [
    affine_map<(i, j, k) -> (i, k mod 2)>,
    affine_map<(i, j, k) -> (k, j)>,
    affine_map<(i, j, k) -> (i, j)>]
    : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>

// -----

%a = tiny.constant dense<0.0> : tensor<2x3xf32>
%b = tiny.constant dense<0.0> : tensor<3x4xf32>
// expected-error@+1 {{subscript 1 of map 0 is neither a loop nor a window}}
%y = tiny.contract %a, %b loops [2, 4, 3] maps [
    affine_map<(i, j, k) -> (i, 0)>,
    affine_map<(i, j, k) -> (k, j)>,
    affine_map<(i, j, k) -> (i, j)>]
    : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>

// -----

%a = tiny.constant dense<0.0> : tensor<2x3xf32>
%b = tiny.constant dense<0.0> : tensor<3x4xf32>
// expected-error@+1 {{subscript 0 of map 1 is neither a loop nor a window}}
%y = tiny.contract %a, %b loops [2, 4, 3] maps [
    affine_map<(i, j, k) -> (i, k)>,
    affine_map<(i, j, k) -> (i + j + k, j)>,
    affine_map<(i, j, k) -> (i, j)>]
    : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>

// -----

%a = tiny.constant dense<0.0> : tensor<2x3xf32>
%b = tiny.constant dense<0.0> : tensor<3x4xf32>
// expected-error@+1 {{map 0 repeats or reverses loop 2}}
%y = tiny.contract %a, %b loops [2, 4, 3] maps [
    affine_map<(i, j, k) -> (k, k)>,
    affine_map<(i, j, k) -> (k, j)>,
    affine_map<(i, j, k) -> (i, j)>]
    : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>

// -----

%a = tiny.constant dense<0.0> : tensor<2x3xf32>
%b = tiny.constant dense<0.0> : tensor<3x4xf32>
// expected-error@+1 {{map 1 repeats or reverses loop 2}}
%y = tiny.contract %a, %b loops [2, 4, 3] maps [
    affine_map<(i, j, k) -> (i, k)>,
    affine_map<(i, j, k) -> (2 - k, j)>,
    affine_map<(i, j, k) -> (i, j)>]
    : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>

// -----

%a = tiny.constant dense<0.0> : tensor<2x3xf32>
%b = tiny.constant dense<0.0> : tensor<3x4xf32>
// expected-error@+1 {{loop 3 occurs in fewer than two maps}}
%y = tiny.contract %a, %b loops [2, 4, 3, 2] maps [
    affine_map<(i, j, k, t) -> (i, k + t)>,
    affine_map<(i, j, k, t) -> (k, j)>,
    affine_map<(i, j, k, t) -> (i, j)>]
    : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<f32>
// expected-error@+1 {{has more matrices than axes}}
%y = tiny.transform %x matrices [dense<1.0> : tensor<1x1xf64>] : (tensor<f32>) -> tensor<f32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{cannot apply 'tensor<3x2xf64>' to an axis of size 3}}
%y = tiny.transform %x matrices [dense<1.0> : tensor<3x2xf64>]
    : (tensor<2x3xf32>) -> tensor<2x3xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{result is 'tensor<2x3xf32>', but should be 'tensor<2x4xf32>'}}
%y = tiny.transform %x matrices [dense<1.0> : tensor<4x3xf64>]
    : (tensor<2x3xf32>) -> tensor<2x3xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{axis 2 is not one of 'tensor<2x3xf32>'}}
%y = tiny.softmax %x axis 2 : tensor<2x3xf32>

// -----

%i = tiny.constant dense<0> : tensor<2xi64>
// expected-error@+1 {{operand #0 must be statically shaped tensor of 32-bit float}}
%y = tiny.softmax %i axis 0 : tensor<2xi64>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{axes [1, 1] are not ascending}}
%y, %mean, %variance = tiny.normalize %x axes [1, 1] eps 0.1 : tensor<2x3xf32>, tensor<2xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{result is 'tensor<3xf32>', but should be 'tensor<2xf32>'}}
%y, %mean, %variance = tiny.normalize %x axes [1] eps 0.1 : tensor<2x3xf32>, tensor<3xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
%i = tiny.constant dense<0> : tensor<2x3xi64>
// expected-error@+1 {{cannot combine 'f32' by argmax}}
%y = tiny.scatter argmax %x, %i axis 1 : (tensor<2x3xf32>, tensor<2x3xi64>) -> tensor<2x5xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
%i = tiny.constant dense<0> : tensor<3xi64>
// expected-error@+1 {{needs an index for each entry of 'tensor<2x3xf32>', not 'tensor<3xi64>'}}
%y = tiny.put %x, %i : (tensor<2x3xf32>, tensor<3xi64>) -> tensor<9x3xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{cannot take the first 4 of 'tensor<2x3xf32>'}}
%y = tiny.argsort %x : (tensor<2x3xf32>) -> tensor<2x4xi64>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{cannot mask the scores [2, 2] with 'tensor<2x3xf32>'}}
%y:3 = tiny.attention %x, %x, %x mask %x {scale = 1.0}
    : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>)
    -> (tensor<2x3xf32>, tensor<2xf32>, tensor<2xf32>)

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{needs all of 'dropout', 'offset' and 'stream', or none}}
%y:3 = tiny.attention %x, %x, %x {scale = 1.0, dropout = 0.5}
    : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>)
    -> (tensor<2x3xf32>, tensor<2xf32>, tensor<2xf32>)

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{of length 5 cannot walk 'tensor<2x3xf32>'}}
%y = tiny.scan length 5 carries () sequences (%x) invariants () : (tensor<2x3xf32>) -> tensor<5x3xf32> {
^bb0(%entry: tensor<3xf32>):
  tiny.yield %entry : tensor<3xf32>
}

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{needs a body that takes 'tensor<3xf32>'}}
%y = tiny.scan length 2 carries () sequences (%x) invariants () : (tensor<2x3xf32>) -> tensor<2x2xf32> {
^bb0(%entry: tensor<2xf32>):
  tiny.yield %entry : tensor<2xf32>
}

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
// expected-error@+1 {{should give 'tensor<2x3xf32>'}}
%y = tiny.scan length 2 carries () sequences (%x) invariants () : (tensor<2x3xf32>) -> tensor<3xf32> {
^bb0(%entry: tensor<3xf32>):
  tiny.yield %entry : tensor<3xf32>
}
