// Describes a computation as a list of numbers, such that two computations with equal lists can share a graph.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "rnn/hooks.h"

namespace compat::replay {

// A key has what the descriptors hold, and never their addresses. Frameworks make new descriptors for each call.
using Key = std::vector<uint64_t>;

// Returns nothing if the computation cannot be described in full, and so must not be replayed.
std::optional<Key> make_key(const Computation& computation, uint64_t context_id);

}  // namespace compat::replay
