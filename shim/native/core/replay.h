// Replay of repeated RNN calls as CUDA graphs. docs/replay.md says what it promises.
#pragma once

#include <initializer_list>

#include "graph.h"
#include "settings.h"

namespace compat {

// What one call depends on.
struct Work {
  cudnnHandle_t handle;
  cudnnRNNDescriptor_t descriptor;  // the caller's
  const Settings& settings;
  cudnnRNNDataDescriptor_t x, y;
  std::initializer_list<const void*> pointers;
  std::initializer_list<size_t> numbers;  // which call it is, and the spaces' sizes
};

bool is_replay_on();

// False if nothing was launched, and the caller must make the call itself.
bool replay(const Work& work, const Launch& launch);

// Frees the graphs of a handle or an RNN descriptor.
void drop_graphs(const void* owner);

// cuDNN's getter shows no fill and a fill of zero alike, so replay must learn which the program uses.
void note_padding_fill(bool is_given);

}  // namespace compat
