# Installing what is missing: Debian's packages or conda-forge's, and Python environments.

is_debian() {
  [[ -z ${TINYC_PACKAGES:-} ]] || { [[ $TINYC_PACKAGES == debian ]] && return; return 1; }
  grep -qx ID=debian /etc/os-release && ! grep -qE '^VERSION_ID="?([0-9]|1[01])"?$' /etc/os-release
}

need_packages() {
  is_debian || die "this command needs Debian 12 or later, for the packages $*"
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID)); then
    command -v sudo >/dev/null || die "there is no sudo; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing with ${as_root[*]/%/ }apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 ||
    die "apt-get failed; on Debian 12, LLVM 22 comes from the suite bookworm-security"
  installed_more=yes
}

# Sets `conda`, if there is one.
find_conda() { conda=$(command -v micromamba mamba conda | head -1) && [[ -n $conda ]]; }

# enter_conda NAME ARGUMENT...: makes an environment once, and puts its programs on the PATH.
enter_conda() {
  local folder=$environments/$1 wanted
  wanted="$* $(cksum <"$root/environment.yml")"
  if [[ $(cat "$folder/.stamp" 2>/dev/null) != "$wanted" ]]; then
    find_conda || die "this is not Debian 12 or later, so it needs micromamba, mamba or conda"
    say "installing into $folder from conda-forge"
    rm -rf "$folder"
    "$conda" create -y -p "$folder" --override-channels -c conda-forge "${@:2}" >&2
    echo "$wanted" >"$folder/.stamp"
  fi
  [[ :$PATH: == *:$folder/bin:* ]] || PATH=$folder/bin:$PATH
}

# Sets `toolchain` to CMake's arguments, and `llvm` to the folder that has lit.
need_toolchain() {
  if is_debian; then
    need_packages cmake ninja-build ccache g++ clang-22 lld-22 liblld-22-dev llvm-22-dev \
      llvm-22-tools libmlir-22-dev mlir-22-tools libclang-rt-22-dev nlohmann-json3-dev \
      libcli11-dev zlib1g-dev libminizip-dev libjpeg62-turbo-dev libpng-dev libtiff-dev \
      libwebp-dev libgd-dev libgtest-dev libgmock-dev spirv-tools libvulkan-dev libopenmpi-dev \
      openmpi-bin g++-aarch64-linux-gnu wasi-libc libc++-22-dev-wasm32 libclang-rt-22-dev-wasm32
    toolchain=(-DTINYC_WERROR=ON -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22)
    llvm=/usr/lib/llvm-22/bin
    return
  fi
  local listed
  mapfile -t listed < <(sed -n 's/^  - //p' "$root/environment.yml")
  enter_conda toolchain "${listed[@]}" ccache gmock gtest libvulkan-loader lit 'llvm-tools 22.*' \
    nodejs openmpi
  llvm=$environments/toolchain/bin
  # Also for the programs that the tests build.
  export CC=$llvm/clang CXX=$llvm/clang++
  toolchain=(-DCMAKE_PREFIX_PATH="$environments/toolchain")
}

# Elsewhere than on Debian, the tests that need one of these are skipped.
need_test_programs() {
  need_fashion_mnist
  is_debian || return 0
  need_packages qemu-user binutils time dpkg-dev patchelf mesa-vulkan-drivers \
    vulkan-validationlayers chromium nodejs
}

need_fashion_mnist() {
  export TINYC_FASHION_MNIST=/usr/share/datasets/fashion-mnist
  if is_debian; then
    need_packages dataset-fashion-mnist
    return
  fi
  # conda-forge has no such package, so Debian's is unpacked.
  local folder=$environments/fashion-mnist
  local pool=http://deb.debian.org/debian/pool/main/d/dataset-fashion-mnist
  TINYC_FASHION_MNIST=$folder$TINYC_FASHION_MNIST
  [[ ! -f $folder/.stamp ]] || return 0
  need_toolchain
  mkdir -p "$folder"
  cmake -DFROM="$pool/dataset-fashion-mnist_0.0~git20200523.55506a9-1_all.deb" -DTO="$folder" \
    -DSHA256=39e172fe32dd318ebb3e512220c3beea2fa47d7e20bab348fb4e0922d6beefc0 \
    -P "$root/tools/dev.d/unpack-deb.cmake" >&2
  touch "$folder/.stamp"
}

# Sets `arm_libraries`. Debian's packages for arm64 are unpacked there, and not installed.
need_arm_libraries() {
  arm_libraries=$environments/arm64
  local packages=(libcli11-dev nlohmann-json3-dev libminizip-dev libgd-dev libtiff-dev libwebp-dev
    libjpeg62-turbo-dev libpng-dev zlib1g-dev libdeflate-dev liblzma-dev libzstd-dev)
  ! dpkg-query -W libsharpyuv-dev &>/dev/null || packages+=(libsharpyuv-dev)
  [[ $(cat "$arm_libraries/.stamp" 2>/dev/null) != "${packages[*]}" ]] || return 0
  is_debian || die "building for Arm needs Debian 12 or later; docs/arm.md shows another way"
  say "unpacking libraries for arm64 into $arm_libraries"
  rm -rf "$arm_libraries"
  mkdir -p "$arm_libraries/apt/partial"
  local package apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o Dir::State::Lists="$arm_libraries/apt" -o Dir::State::Status=/dev/null
    -o Dir::Cache="$arm_libraries/apt" -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update >&2
  (cd "$arm_libraries/apt" && "${apt[@]}" download "${packages[@]}" >&2)
  for package in "$arm_libraries"/apt/*.deb; do dpkg-deb -x "$package" "$arm_libraries"; done
  rm -r "$arm_libraries/apt"
  echo "${packages[*]}" >"$arm_libraries/.stamp"
}

# make_environment NAME 'CONDA PACKAGES' 'THE SAME ON PYPI' PIP_ARGUMENT...
make_environment() {
  local folder=$environments/$1 forge pypi wanted
  read -ra forge <<<"$2"
  read -ra pypi <<<"$3"
  shift 3
  # The stamp is written last, so an interrupted installation starts again.
  wanted="${forge[*]} $*"
  [[ -x $folder/bin/python && $(cat "$folder/.stamp" 2>/dev/null) == "$wanted" ]] && return
  rm -rf "$folder"
  mkdir -p "$environments"
  if find_conda; then
    say "installing into $folder with ${conda##*/} and pip: $wanted"
    "$conda" create -y -p "$folder" --override-channels -c conda-forge \
      python=3.12 pip "${forge[@]}" >&2
  else
    need_packages python3-venv python3-dev
    say "installing into $folder with pip: ${pypi[*]} $*"
    /usr/bin/python3 -m venv "$folder"
    set -- "${pypi[@]}" "$@"
  fi
  "$folder/bin/python" -m pip install -q --root-user-action=ignore "$@" >&2
  echo "$wanted" >"$folder/.stamp"
}

# Sets `python`.
need_pytorch() {
  local requirements
  mapfile -t requirements < <(grep -v '^#' "$root/tools/requirements-test.txt")
  if [[ -n ${TINYC_PYTHON:-} ]]; then
    python=$(command -v "$TINYC_PYTHON") || die "TINYC_PYTHON: cannot run $TINYC_PYTHON"
    python=$(realpath -s "$python")
    "$python" -c 'import importlib.metadata as m, sys; [*map(m.version, sys.argv[1:])]' \
      torch torchvision "${requirements[@]}" 2>/dev/null ||
      die "TINYC_PYTHON lacks a package; run: $python -m pip install torch torchvision" \
        "${requirements[*]}"
  else
    make_environment torch 'pytorch-cpu>=2.13 torchvision' 'torch>=2.13 torchvision' \
      "${requirements[@]}"
    python=$environments/torch/bin/python
  fi
}

# JAX lives apart because, together with it, conda-forge resolves to an older PyTorch.
make_peer_environment() {
  make_environment peers 'jax jaxlib=*=cpu* optax' 'jax optax' 'tinygrad>=0.14'
}
