// RUN: tinyc-opt %s --split-input-file --verify-diagnostics

// One case for each constraint of TinyProgramOps.td and its verifiers.

// expected-error@+1 {{has both steps and epochs}}
tiny.model "m" sampler shuffle {steps = 1, epochs = 1}

// -----

tiny.model "m" sampler shuffle
// expected-error@+1 {{is the second in its module}}
tiny.model "n" sampler shuffle

// -----

// expected-error@+1 {{attribute 'steps' failed to satisfy constraint}}
tiny.model "m" sampler shuffle {steps = -1}

// -----

// expected-error@+1 {{attribute 'epochs' failed to satisfy constraint}}
tiny.model "m" sampler shuffle {epochs = -1}

// -----

// expected-error@+1 {{attribute 'eval_every' failed to satisfy constraint}}
tiny.model "m" sampler shuffle {eval_every = -1}

// -----

// expected-error@+1 {{attribute 'ranks' failed to satisfy constraint}}
tiny.model "m" sampler shuffle {ranks = -1}

// -----

// expected-error@+1 {{attribute 'accumulate' failed to satisfy constraint}}
tiny.model "m" sampler shuffle {accumulate = 0}

// -----

tiny.function step batch 4 {
  // expected-error@+1 {{expects parent op 'builtin.module'}}
  tiny.model "m" sampler shuffle
}

// -----

tiny.function step batch 4 {
  // expected-error@+1 {{expects parent op 'builtin.module'}}
  tiny.source "x" : tensor<3xf32>
}

// -----

// expected-error@+1 {{attribute 'row_type' failed to satisfy constraint}}
tiny.source "x" : tensor<?xf32>

// -----

// expected-error@+1 {{attribute 'type' failed to satisfy constraint}}
tiny.state buffer @b : tensor<2xf16>

// -----

// expected-note@+1 {{see existing symbol definition}}
tiny.state parameter @w : tensor<2xf32>
// expected-error@+1 {{redefinition of symbol named 'w'}}
tiny.state buffer @w : tensor<2xf32>

// -----

// expected-error@+1 {{attribute 'batch' failed to satisfy constraint}}
tiny.function step batch 0 {
  %t = tiny.control step : tensor<i64>
}

// -----

%x = tiny.constant dense<0.0> : tensor<f32>
// expected-note@+1 {{required by region isolation constraints}}
tiny.function step batch 4 {
  // expected-error@+1 {{using value defined outside the region}}
  tiny.result loss "loss" %x : tensor<f32>
}

// -----

tiny.source "x" : tensor<3xf32>
// expected-error@+1 {{is outside a function}}
%x = tiny.input "x" : tensor<4x3xf32>

// -----

tiny.source "x" : tensor<3xf32>
tiny.function step batch 4 {
  // expected-error@+1 {{names the undeclared input "y"}}
  %y = tiny.input "y" : tensor<4x3xf32>
}

// -----

tiny.source "x" : tensor<3xf32>
tiny.function step batch 4 {
  // expected-error@+1 {{result is 'tensor<5x3xf32>', but should be 'tensor<4x3xf32>'}}
  %x = tiny.input "x" : tensor<5x3xf32>
}

// -----

tiny.source "x" : tensor<3xf32>
tiny.function step batch 4 {
  // expected-error@+1 {{names the undeclared input "y"}}
  %y = tiny.rows "y" : tensor<?x3xf32>
}

// -----

tiny.source "x" : tensor<3xf32>
tiny.function step batch 4 {
  // expected-error@+1 {{result is 'tensor<4x3xf32>', but should be 'tensor<?x3xf32>'}}
  %x = tiny.rows "x" : tensor<4x3xf32>
}

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
%n = tiny.constant dense<0> : tensor<i64>
// expected-error@+1 {{needs rows and a list of numbers}}
%y = tiny.fetch %x, %n : (tensor<2x3xf32>, tensor<i64>) -> tensor<3xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<f32>
%n = tiny.constant dense<0> : tensor<4xi64>
// expected-error@+1 {{needs rows and a list of numbers}}
%y = tiny.fetch %x, %n : (tensor<f32>, tensor<4xi64>) -> tensor<4xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<2x3xf32>
%n = tiny.constant dense<0> : tensor<4xi64>
// expected-error@+1 {{result is 'tensor<2x3xf32>', but should be 'tensor<4x3xf32>'}}
%y = tiny.fetch %x, %n : (tensor<2x3xf32>, tensor<4xi64>) -> tensor<2x3xf32>

// -----

// expected-error@+1 {{result is 'tensor<f32>', but should be 'tensor<i64>'}}
%y = tiny.control step : tensor<f32>

// -----

// expected-error@+1 {{result is 'tensor<i64>', but should be 'tensor<f32>'}}
%y = tiny.control rate_scale : tensor<i64>

// -----

%x = tiny.constant dense<0.0> : tensor<f32>
// expected-error@+1 {{expects parent op 'tiny.function'}}
tiny.result loss "loss" %x : tensor<f32>

// -----

tiny.function step batch 4 {
  %x = tiny.constant dense<0.0> : tensor<2xf32>
  // expected-error@+1 {{cannot be 'tensor<2xf32>' in the role of loss}}
  tiny.result loss "loss" %x : tensor<2xf32>
}

// -----

tiny.function step batch 4 {
  %n = tiny.constant dense<0> : tensor<i64>
  // expected-error@+1 {{cannot be 'tensor<i64>' in the role of metric}}
  tiny.result metric "n" %n : tensor<i64>
}

// -----

tiny.function moments batch 4 {
  %x = tiny.constant dense<0.0> : tensor<4x2x3xf32>
  // expected-error@+1 {{cannot be 'tensor<4x2x3xf32>' in the role of moments}}
  tiny.result moments "w" %x : tensor<4x2x3xf32>
}

// -----

tiny.state parameter @w : tensor<2xf32>
tiny.function step batch 4 {
  // expected-error@+1 {{names the undeclared state @v}}
  %v = tiny.read @v : tensor<2xf32>
}

// -----

tiny.state parameter @w : tensor<2xf32>
tiny.function step batch 4 {
  // expected-error@+1 {{tensor is 'tensor<3xf32>', but should be 'tensor<2xf32>'}}
  %w = tiny.read @w : tensor<3xf32>
}

// -----

tiny.state parameter @w : tensor<2xf32>
tiny.function step batch 4 {
  %x = tiny.constant dense<0.0> : tensor<3xf32>
  // expected-error@+1 {{tensor is 'tensor<3xf32>', but should be 'tensor<2xf32>'}}
  tiny.write @w, %x : tensor<3xf32>
}

// -----

%x = tiny.constant dense<0.0> : tensor<2xf32>
tiny.state parameter @w : tensor<2xf32>
// expected-error@+1 {{expects parent op 'tiny.function'}}
tiny.write @w, %x : tensor<2xf32>

// -----

tiny.function step batch 4 {
  %x = tiny.constant dense<0.0> : tensor<2xf32>
  // expected-error@+1 {{expects parent op to be one of 'tiny.track, tiny.optimize, tiny.scan'}}
  tiny.yield %x : tensor<2xf32>
}

// -----

tiny.state parameter @w : tensor<2xf32>
tiny.function step batch 4 {
  %x = tiny.constant dense<0.0> : tensor<2xf32>
  // expected-error@+1 {{needs a rule of 1 arguments of one type}}
  %y = tiny.track @w, %x : tensor<2xf32> {
  ^bb0(%a: tensor<2xf32>, %b: tensor<2xf32>):
    tiny.yield %a : tensor<2xf32>
  }
}

// -----

tiny.state parameter @w : tensor<2xf32>
tiny.function step batch 4 {
  %x = tiny.constant dense<0.0> : tensor<3xf32>
  // expected-error@+1 {{needs a rule that yields the types it takes}}
  %y = tiny.track @w, %x : tensor<3xf32> {
  ^bb0(%old: tensor<2xf32>):
    tiny.yield %x : tensor<3xf32>
  }
}

// -----

tiny.state parameter @w : tensor<2xf32>
tiny.function step batch 4 {
  %x = tiny.constant dense<0.0> : tensor<3xf32>
  // expected-error@+1 {{tensor is 'tensor<3xf32>', but should be 'tensor<2xf32>'}}
  %y = tiny.track @w, %x : tensor<3xf32> {
  ^bb0(%old: tensor<3xf32>):
    tiny.yield %old : tensor<3xf32>
  }
}

// -----

%x = tiny.constant dense<0.0> : tensor<2xf32>
%m = tiny.constant dense<false> : tensor<i1>
// expected-error@+1 {{all of {value, valid} have same shape}}
%y = tiny.check %x, %m, "bad" : tensor<2xf32>, tensor<i1>

// -----

%x = tiny.constant dense<0.0> : tensor<2xf32>
// expected-error@+1 {{differentiates only a scalar, not 'tensor<2xf32>'}}
%y = tiny.grad %x : tensor<2xf32> wrt %x : tensor<2xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<f32>
// expected-error@+1 {{has gradients of other types than its 'wrt' values}}
%y = "tiny.grad"(%x, %x) : (tensor<f32>, tensor<f32>) -> tensor<2xf32>

// -----

%x = tiny.constant dense<0.0> : tensor<f32>
%i = tiny.constant dense<0> : tensor<2xi64>
// expected-error@+1 {{operand #1 must be variadic of statically shaped tensor of 32-bit float}}
%y = tiny.grad %x : tensor<f32> wrt %i : tensor<2xi64>

// -----

tiny.state parameter @w : tensor<2xf32>
tiny.function step batch 4 {
  %x = tiny.constant dense<0.0> : tensor<3xf32>
  // expected-error@+1 {{tensor is 'tensor<3xf32>', but should be 'tensor<2xf32>'}}
  %g = tiny.step_gradient @w, %x : tensor<3xf32>
}

// -----

tiny.state parameter @w : tensor<2xf32>
tiny.function step batch 4 {
  %old = tiny.read @w : tensor<2xf32>
  // expected-error@+1 {{needs a rule of 2 arguments of one type}}
  %new = tiny.optimize @w, %old slots ["momentum"] : tensor<2xf32> {
  ^bb0(%w: tensor<2xf32>):
    tiny.yield %w : tensor<2xf32>
  }
}

// -----

tiny.state parameter @w : tensor<2xf32>
tiny.function step batch 4 {
  %old = tiny.read @w : tensor<2xf32>
  // expected-error@+1 {{needs a rule of 2 arguments of one type}}
  %new = tiny.optimize @w, %old slots ["momentum"] : tensor<2xf32> {
  ^bb0(%w: tensor<2xf32>, %m: tensor<3xf32>):
    tiny.yield %w, %m : tensor<2xf32>, tensor<3xf32>
  }
}

// -----

tiny.state parameter @w : tensor<2xf32>
tiny.function step batch 4 {
  %old = tiny.read @w : tensor<2xf32>
  // expected-error@+1 {{needs a rule that yields the types it takes}}
  %new = tiny.optimize @w, %old slots ["momentum"] : tensor<2xf32> {
  ^bb0(%w: tensor<2xf32>, %m: tensor<2xf32>):
    tiny.yield %w : tensor<2xf32>
  }
}

// -----

tiny.state parameter @w : tensor<2xf32>
tiny.function step batch 4 {
  %old = tiny.read @w : tensor<2xf32>
  // expected-error@+1 {{names the undeclared state @v}}
  %new = tiny.optimize @v, %old slots [] : tensor<2xf32> {
  ^bb0(%w: tensor<2xf32>):
    tiny.yield %w : tensor<2xf32>
  }
}

// -----

tiny.function step batch 4 {
  %x = tiny.constant dense<1.0> : tensor<2xf32>
  // expected-error@+1 {{is outside a distributed function}}
  %sum = tiny.all_reduce %x : tensor<2xf32>
}

// -----

tiny.function step batch 1 {
  // expected-error@+1 {{names the missing body "loop0"}}
  tiny.repeat "loop0" count 2 () as [] gives [] : () -> ()
}

// -----

tiny.state carry @sum : tensor<2xf32>
tiny.function body batch 1 attributes {label = "loop0"} {
  %t = tiny.control step : tensor<i64>
}
tiny.function step batch 1 {
  %zero = tiny.constant dense<0.0> : tensor<3xf32>
  // expected-error@+1 {{needs "sum" to be a variable of 'tensor<3xf32>'}}
  tiny.repeat "loop0" count 2 (%zero) as [@sum] gives [] : (tensor<3xf32>) -> ()
}
