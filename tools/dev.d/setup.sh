# Installing what is missing: Debian packages and Python environments.

need_packages() {
  command -v dpkg-query >/dev/null ||
    die "this is not Debian; docs/install.md shows how to build elsewhere"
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
    die "apt-get failed; it needs Debian 12 with the bookworm-security suite, which has LLVM 22." \
      "docs/install.md shows how to build elsewhere"
}

# make_environment NAME 'CONDA PACKAGES' 'THE SAME ON PYPI' PIP_ARGUMENT...
make_environment() {
  local folder=$environments/$1 conda pypi wanted
  read -ra conda <<<"$2"
  read -ra pypi <<<"$3"
  shift 3
  # The stamp is written last, so an interrupted installation starts again.
  wanted="${conda[*]} $*"
  [[ -x $folder/bin/python && $(cat "$folder/.stamp" 2>/dev/null) == "$wanted" ]] && return
  rm -rf "$folder"
  mkdir -p "$environments"
  if command -v micromamba >/dev/null; then
    say "installing into $folder with micromamba and pip: $wanted"
    micromamba create -q -y -p "$folder" --override-channels -c conda-forge \
      python=3.12 pip "${conda[@]}" >&2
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
