// RUN: tinyc-opt %s --bf16 --lower-to-nests --choose-storage | FileCheck %s
// RUN: tinyc-opt %s --lower-to-nests --choose-storage | FileCheck %s --check-prefix=WIDE

// WIDE-NOT: {{bf16|rounds}}
!t = tensor<64x64xf32>

// A weight that only products read, and that nothing trains, is narrowed.
// CHECK: @trained : tensor<64x64xf32>
// CHECK: @frozen : tensor<64x64xbf16>
// CHECK: @stream : tensor<64x64xf32>
tiny.state parameter @trained : !t
tiny.state parameter @frozen : !t
tiny.state parameter @stream : !t
tiny.state buffer @basis : !t

tiny.function step batch 1 {
  %trained = tiny.read @trained : !t
  %frozen = tiny.read @frozen : !t
  %stream = tiny.read @stream : !t
  %basis = tiny.read @basis : !t

  // Only a product reads this.
  // CHECK: reducing [] -> tensor<64x64xbf16>
  %normal = tiny.unary tanh %stream : !t

  // This comes from a product, and leads to another.
  // CHECK: reducing [64] -> tensor<64x64xbf16>
  // CHECK: kernel.dot {{.*}} rounds
  %branch = tiny.contract %normal, %trained loops [64, 64, 64] maps [affine_map<(i, j, k) -> (i, k)>,
      affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>] : (!t, !t) -> !t

  // A sum with something exact stays so.
  // CHECK: reducing [] -> tensor<64x64xf32>
  %sum = tiny.binary add %stream, %branch : !t
  // CHECK: reducing [] -> tensor<64x64xbf16>
  %again = tiny.unary tanh %sum : !t

  // No layer follows this one, and a product with a fixed matrix is none.
  // CHECK: reducing [64] -> tensor<64x64xf32>
  // CHECK: kernel.dot {{.*}} rounds
  %last = tiny.contract %again, %frozen loops [64, 64, 64] maps [affine_map<(i, j, k) -> (i, k)>,
      affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>] : (!t, !t) -> !t
  // CHECK: reducing [64] -> tensor<64x64xf32>
  // CHECK: kernel.dot %{{[0-9]+}}, %{{[0-9]+$}}
  %spectrum = tiny.contract %last, %basis loops [64, 64, 64] maps [affine_map<(i, j, k) -> (i, k)>,
      affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>] : (!t, !t) -> !t
  tiny.write @trained, %spectrum : !t
}
