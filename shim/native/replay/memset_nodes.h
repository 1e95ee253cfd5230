// cuBLAS clears a few bytes before each split matrix product, so an RNN's graph can have a memset node at every step.
// A chain of kernels alone is launched at once and runs without gaps, and each memset node breaks that chain.
#pragma once

namespace compat::replay {

// Replaces the small memset nodes of a graph in the current context with kernels that write the same bytes. Returns
// false if the graph was left half changed, in which case it must not be used.
bool turn_memsets_into_kernels(void* graph);

}  // namespace compat::replay
