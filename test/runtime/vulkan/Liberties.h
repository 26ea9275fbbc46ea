#pragma once

#include <cstdint>
#include <span>
#include <vector>

/// Rewrites a shader as a driver may: quotients and square roots come out an ulp or two low, and
/// multiply-adds round twice.
std::vector<uint32_t> takeLiberties(std::span<const uint32_t> code);
