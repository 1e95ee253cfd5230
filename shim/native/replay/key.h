// Describes a computation as a list of numbers, such that two computations with equal lists can share a graph.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "rnn/hooks.h"

namespace compat::replay {

// A key starts with the addresses of the caller's handle and RNN descriptor.
using Key = std::vector<uint64_t>;

// Returns nothing if the computation cannot be described in full, and so must not be replayed.
std::optional<Key> make_key(const Computation& computation, uint64_t context_id);

// Returns whether a key is for this handle or RNN descriptor.
bool belongs_to(const Key& key, const void* handle_or_descriptor);

}  // namespace compat::replay
