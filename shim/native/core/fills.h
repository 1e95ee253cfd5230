// cuBLAS clears a few bytes before each split matrix product, so an RNN's graph can have a fill at every step. A chain
// of kernels alone is launched at once and runs without gaps, and each fill node breaks it. So small fills become
// kernels.
#pragma once

namespace compat {

// For a graph of the current context. False if it was left half changed, and must not be used.
bool turn_fills_into_kernels(void* graph);

}  // namespace compat
