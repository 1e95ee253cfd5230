// Marks a descriptor of cuDNN 9's whose settings the core holds, because a legacy setter gave them.
//
// Code that calls cuDNN 9 directly may set such a descriptor, or destroy it and get the same address again, and the
// core does not see that call. The mark is inside the descriptor, so it shows afterwards what has happened.
#pragma once

#include "rnn/settings.h"

namespace compat {

// Marks the descriptor, and removes any settings that cudnnSetRNNDescriptor_v8 left in it.
void write_mark(cudnnRNNDescriptor_t descriptor);

enum class Mark : uint8_t {
  kIntact,    // The core's settings still hold.
  kReplaced,  // The descriptor was set again, or it is a new one. It now holds its own settings.
  kDamaged,   // Only the clipping was set, and that may have been on a new descriptor at the same address.
};

// Says what has become of a descriptor since write_mark().
Mark read_mark(cudnnRNNDescriptor_t descriptor);

}  // namespace compat
