#pragma once

#include "runtime/gpu/Gpu.h"

namespace tinyc::runtime {

/// Owns a list of blocks, some of which may be empty. No queued work may outlive them.
class Blocks : public Buffer<Block> {
public:
  explicit Blocks(Gpu &gpu) : gpu(gpu) {}
  ~Blocks() { deallocate(); }

  void deallocate() {
    for (Block &block : *this)
      gpu.deallocate(block);
  }

private:
  Gpu &gpu;
};

/// Owns one block.
class OwnedBlock {
public:
  explicit OwnedBlock(Gpu &gpu) : gpu(gpu) {}
  OwnedBlock(const OwnedBlock &) = delete;
  OwnedBlock &operator=(const OwnedBlock &) = delete;
  ~OwnedBlock() { gpu.deallocate(block); }

  tinyc_status allocate(int64_t bytes, Gpu::Memory memory) {
    return gpu.allocate(bytes, memory, block);
  }
  Place at(int64_t offset) const { return {&block, offset}; }
  char *host() const { return block.host; }

private:
  Gpu &gpu;
  Block block{};
};

} // namespace tinyc::runtime
