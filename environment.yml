# What building tinyc needs, for distributions other than Debian. See docs/install.md.
name: tinyc
channels: [conda-forge, nodefaults]
dependencies:
  - mlir 22.*
  - lld 22.*
  - compiler-rt 22.*
  - clangxx 22.*
  - sysroot_linux-64 2.28.*
  - cmake >=3.25
  - ninja
  - cli11
  - libgd
  - libiconv
  - libjpeg-turbo
  - libpng
  - libtiff
  - liblzma-devel
  - libvulkan-headers
  - libwebp-base
  - minizip
  - nlohmann_json
  - spirv-tools
  - zlib
