// cuDNN 9's own functions, which the overlay hides. Code that is built without the overlay calls these.
#pragma once

#include "legacy_calls.h"

extern "C" {
decltype(cudnnSetRNNDescriptor_v8) direct_set __asm__("cudnnSetRNNDescriptor_v8");
decltype(cudnnRNNSetClip_v9) direct_set_clip __asm__("cudnnRNNSetClip_v9");
decltype(cudnnBuildRNNDynamic) direct_build __asm__("cudnnBuildRNNDynamic");
decltype(cudnnDestroyRNNDescriptor) direct_destroy __asm__("cudnnDestroyRNNDescriptor");
}

// Sets a descriptor for an input of width 5. `set` is the shim's cudnnSetRNNDescriptor_v8, or direct_set.
inline void set_v8(decltype(direct_set)* set, cudnnRNNDescriptor_t rnn, cudnnRNNMode_t cell,
                   cudnnRNNAlgo_t algo = CUDNN_RNN_ALGO_STANDARD) {
  OK(set(rnn, algo, cell, CUDNN_RNN_DOUBLE_BIAS, CUDNN_BIDIRECTIONAL, CUDNN_LINEAR_INPUT, CUDNN_DATA_FLOAT,
         CUDNN_DATA_FLOAT, CUDNN_DEFAULT_MATH, 5, kHidden, kHidden, 2, nullptr, 0));
}

// Destroys a descriptor without the core's knowing, and creates another at the same address.
inline void recreate_directly(cudnnRNNDescriptor_t rnn) {
  stand_in::reuse_next_rnn_address();
  OK(direct_destroy(rnn));
  cudnnRNNDescriptor_t created = nullptr;
  OK(cudnnCreateRNNDescriptor(&created));
  EXPECT(created == rnn);
}
