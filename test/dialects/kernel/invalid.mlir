// RUN: tinyc-opt %s --split-input-file --verify-diagnostics

// One case for each constraint of Kernel.td and its verifiers.

// expected-error@+1 {{never stores to one of its results}}
%y:2 = kernel.nest parallel [8] reducing [4] -> tensor<8xf32>, tensor<8xf32> {
  %one = arith.constant 1.0 : f32
  kernel.store %one to 0 affine_map<(i, k) -> (i)> : f32
}

// -----

// expected-error@+1 {{must be variadic of statically shaped tensor}}
%y = kernel.nest parallel [8] reducing [4] -> tensor<?xf32> {
  %one = arith.constant 1.0 : f32
  kernel.store %one to 0 affine_map<(i, k) -> (i)> : f32
}

// -----

// expected-error@+1 {{has 2 places for 1 results}}
%y = kernel.nest parallel [8] reducing [4]
    places [#kernel.place<state + 0>, #kernel.place<state + 64>] -> tensor<8xf32> {
  %one = arith.constant 1.0 : f32
  kernel.store %one to 0 affine_map<(i, k) -> (i)> : f32
}

// -----

// expected-error@+1 {{has no loop 2 to walk by 1}}
%y = kernel.nest parallel [8] reducing [4]
    schedule <tasks [] levels [0 by 1, 2 by 1]> -> tensor<8xf32> {
  %one = arith.constant 1.0 : f32
  kernel.store %one to 0 affine_map<(i, k) -> (i)> : f32
}

// -----

// expected-error@+1 {{has no loop 0 to walk by 0}}
%y = kernel.nest parallel [8] reducing [4]
    schedule <tasks [] levels [0 by 0]> -> tensor<8xf32> {
  %one = arith.constant 1.0 : f32
  kernel.store %one to 0 affine_map<(i, k) -> (i)> : f32
}

// -----

// expected-error@+1 {{walks blocks of 4 of loop 0 by 3}}
%y = kernel.nest parallel [8] reducing [4]
    schedule <tasks [0 by 4] levels [0 by 3, 1 by 1] rows 0> -> tensor<8xf32> {
  %one = arith.constant 1.0 : f32
  kernel.store %one to 0 affine_map<(i, k) -> (i)> : f32
}

// -----

// expected-error@+1 {{divides the reducing loop 1 among tasks}}
%y = kernel.nest parallel [8] reducing [4]
    schedule <tasks [1 by 2] levels [0 by 1, 1 by 1]> -> tensor<8xf32> {
  %one = arith.constant 1.0 : f32
  kernel.store %one to 0 affine_map<(i, k) -> (i)> : f32
}

// -----

// expected-error@+1 {{leaves loop 0 in steps of 2}}
%y = kernel.nest parallel [8] reducing [4]
    schedule <tasks [] levels [0 by 2, 1 by 1]> -> tensor<8xf32> {
  %one = arith.constant 1.0 : f32
  kernel.store %one to 0 affine_map<(i, k) -> (i)> : f32
}

// -----

// expected-error@+1 {{leaves loop 1 in steps of 4}}
%y = kernel.nest parallel [8] reducing [4]
    schedule <tasks [] levels [0 by 1]> -> tensor<8xf32> {
  %one = arith.constant 1.0 : f32
  kernel.store %one to 0 affine_map<(i, k) -> (i)> : f32
}

// -----

%x = tiny.constant dense<0.0> : tensor<8xf32>
// expected-error@+1 {{attribute 'tasks' failed to satisfy constraint}}
%y = kernel.launch tasks 0 rounds 1 -> tensor<8xf32> {
^bb0(%task: i64, %slice: i64):
  kernel.yield %x : tensor<8xf32>
}

// -----

%x = tiny.constant dense<0.0> : tensor<8xf32>
// expected-error@+1 {{attribute 'rounds' failed to satisfy constraint}}
%y = kernel.launch tasks 2 rounds 0 -> tensor<8xf32> {
^bb0(%task: i64, %slice: i64):
  kernel.yield %x : tensor<8xf32>
}

// -----

%x = tiny.constant dense<0.0> : tensor<8xf32>
// expected-error@+1 {{needs the task and the slice as 'i64' arguments}}
%y = kernel.launch tasks 2 rounds 1 -> tensor<8xf32> {
^bb0(%task: i64):
  kernel.yield %x : tensor<8xf32>
}

// -----

%x = tiny.constant dense<0.0> : tensor<8xf32>
// expected-error@+1 {{does not yield its results' types}}
%y = kernel.launch tasks 2 rounds 1 -> tensor<4xf32> {
^bb0(%task: i64, %slice: i64):
  kernel.yield %x : tensor<8xf32>
}

// -----

%x = tiny.constant dense<0.0> : tensor<8xf32>
// expected-error@+1 {{holds only nests, not arith.constant}}
%y = kernel.launch tasks 2 rounds 1 -> tensor<8xf32> {
^bb0(%task: i64, %slice: i64):
  %one = arith.constant 1.0 : f32
  kernel.yield %x : tensor<8xf32>
}

// -----

%x = tiny.constant dense<0.0> : tensor<8xf32>
// expected-error@+1 {{holds a nest with tasks of its own}}
%y = kernel.launch tasks 2 rounds 1 -> tensor<8xf32> {
^bb0(%task: i64, %slice: i64):
  %part = kernel.nest parallel [8] reducing [4]
      schedule <tasks [0 by 4] levels [0 by 1, 1 by 1]> -> tensor<8xf32> {
    %one = arith.constant 1.0 : f32
    kernel.store %one to 0 affine_map<(i, k) -> (i)> : f32
  }
  kernel.yield %part : tensor<8xf32>
}

// -----

%x = tiny.constant dense<0.0> : tensor<8xf32>
// expected-error@+1 {{expects parent op 'kernel.launch'}}
kernel.yield %x : tensor<8xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<8xf32>
// expected-error@+1 {{expects parent op 'kernel.nest'}}
%v = kernel.load %x affine_map<(i) -> (i)> : tensor<8xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<8xf32>
%y = kernel.nest parallel [8] reducing [4] -> tensor<8xf32> {
  // expected-error@+1 {{needs a map from 2 loops and 0 symbols to 1 values}}
  %v = kernel.load %x affine_map<(i) -> (i)> : tensor<8xf32>
}

// -----

%x = tiny.constant dense<0.0> : tensor<8xf32>
%y = kernel.nest parallel [8] reducing [4] -> tensor<8xf32> {
  // expected-error@+1 {{needs a map from 2 loops and 0 symbols to 1 values}}
  %v = kernel.load %x affine_map<(i, k) -> (i, k)> : tensor<8xf32>
}

// -----

%y = kernel.nest parallel [8] reducing [4] -> tensor<8xf32> {
  // expected-error@+1 {{needs a map from 2 loops and 0 symbols to 1 values}}
  %i = kernel.index affine_map<(i, k)[s] -> (i + s)>
}

// -----

%y = kernel.nest parallel [8] reducing [4] -> tensor<8xf32> {
  // expected-error@+1 {{needs a map from 2 loops and 0 symbols to 1 values}}
  %m = kernel.within affine_map<(i, k) -> (i, k)> limit 8
}

// -----

%y = kernel.nest parallel [8] reducing [4] -> tensor<8xf32> {
  %half = arith.constant 0.5 : f16
  // expected-error@+1 {{operand #0 must be 32-bit float or}}
  %v = kernel.reduce sum %half : f16
}

// -----

%y = kernel.nest parallel [8] reducing [4] -> tensor<8xf32> {
  %i = kernel.index affine_map<(i, k) -> (i)>
  // expected-error@+1 {{operand #0 must be 32-bit float}}
  %v = "kernel.dot"(%i, %i) : (i64, i64) -> f32
}

// -----

%y = kernel.nest parallel [8] reducing [4] -> tensor<8xf32> {
  %one = arith.constant 1.0 : f32
  // expected-error@+1 {{operand #0 must be 64-bit signless integer}}
  %v = "kernel.shuffle"(%one, %one, %one) : (f32, f32, f32) -> i64
}

// -----

%y = kernel.nest parallel [8] reducing [4] -> tensor<8xf32> {
  %one = arith.constant 1.0 : f32
  // expected-error@+1 {{stores to result 1 of 1}}
  kernel.store %one to 1 affine_map<(i, k) -> (i)> : f32
}

// -----

%y = kernel.nest parallel [8] reducing [4] -> tensor<8xi32> {
  %one = arith.constant 1.0 : f32
  // expected-error@+1 {{stores 'f32' to 'tensor<8xi32>'}}
  kernel.store %one to 0 affine_map<(i, k) -> (i)> : f32
}

// -----

%y = kernel.nest parallel [8] reducing [4] -> tensor<8xf32> {
  %one = arith.constant 1.0 : f32
  // expected-error@+1 {{depends on the reducing loop 1}}
  kernel.store %one to 0 affine_map<(i, k) -> (i + k)> : f32
}

// -----

%y = kernel.nest parallel [8] reducing [4] -> tensor<8x1xf32> {
  %one = arith.constant 1.0 : f32
  // expected-error@+1 {{needs a map from 2 loops and 0 symbols to 2 values}}
  kernel.store %one to 0 affine_map<(i, k) -> (i)> : f32
}

// -----

%y = kernel.nest parallel [8] reducing [4] -> tensor<8xf32> {
  %one = arith.constant 1.0 : f32
  // expected-error@+1 {{needs a nest with one result that has axis 1}}
  kernel.scatter sum %one axis 1 affine_map<(i, k) -> (i)> : f32
}

// -----

%y:2 = kernel.nest parallel [8] reducing [4] -> tensor<8xf32>, tensor<8xf32> {
  %one = arith.constant 1.0 : f32
  // expected-error@+1 {{needs a nest with one result that has axis 0}}
  kernel.scatter sum %one axis 0 affine_map<(i, k) -> (i)> : f32
}

// -----

%y = kernel.nest parallel [8] reducing [4] -> tensor<8xf32> {
  %one = arith.constant 1.0 : f32
  // expected-error@+1 {{needs a map from 2 loops and 0 symbols to 1 values}}
  kernel.scatter sum %one axis 0 affine_map<(i, k)[s] -> (s)> : f32
}

// -----

%x = tiny.constant dense<1.0> : tensor<2xf32>
// expected-error@+1 {{needs at least one tensor, and exactly one wait}}
%bucket = kernel.start_all_reduce %x : tensor<2xf32>

// -----

%x = tiny.constant dense<1.0> : tensor<2xf32>
%bucket = kernel.start_all_reduce %x : tensor<2xf32>
// expected-error@+1 {{does not give the types that its bucket was started with}}
%sum = kernel.wait_all_reduce %bucket -> tensor<3xf32>

// -----

%x = tiny.constant dense<1.0> : tensor<2xf32>
%bucket = kernel.start_all_reduce %x : tensor<2xf32>
// expected-error@+1 {{has 0 places for 1 results}}
%sum = kernel.wait_all_reduce %bucket places [] -> tensor<2xf32>
