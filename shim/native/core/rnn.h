// The caller's RNN descriptor, which is a real one of cuDNN 9's, and what the core keeps beside it.
//
// After cudnnSetRNNDescriptor_v8 the real descriptor holds every setting, and calls use it as it is. After a legacy
// setter it cannot, because the input is not known. The core then keeps the settings, and each call runs on a stand-in
// that is configured for that call's input.
#pragma once

#include <atomic>
#include <optional>

#include "settings.h"
#include "workbench.h"

namespace compat {

// The settings that the core keeps for a descriptor, if a legacy setter was the last to set it.
std::optional<Settings> legacy_settings(cudnnRNNDescriptor_t descriptor);
// The settings of any descriptor. Refuses NULL.
Settings settings_of(cudnnRNNDescriptor_t descriptor);
void store_settings(cudnnRNNDescriptor_t descriptor, const Settings& settings);
// Records the batch size that the real descriptor is built for, or 0 once it is not.
void note_built(cudnnRNNDescriptor_t descriptor, int batch);
// Frees all that the core keeps for a descriptor.
void forget(cudnnRNNDescriptor_t descriptor);

struct Kept;

struct SharedBench {
  std::atomic<bool> is_taken{false};
  Workbench bench;
};

// A descriptor during one call. Calls that run at once each get a workbench of their own.
class Rnn {
 public:
  explicit Rnn(cudnnRNNDescriptor_t descriptor);
  Rnn(const Rnn&) = delete;
  Rnn& operator=(const Rnn&) = delete;
  ~Rnn() { taken_->is_taken.store(false, std::memory_order_release); }

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] cudnnRNNDescriptor_t descriptor() const { return descriptor_; }
  Workbench& bench() { return taken_->bench; }

  // The descriptor to give to cuDNN 9, for settings that with_input() has completed.
  cudnnRNNDescriptor_t configured(const Settings& wanted);
  // The same, for a forward or backward data call, which needs a plan if the algorithm is dynamic.
  cudnnRNNDescriptor_t runnable(cudnnHandle_t handle, const Settings& wanted, int batch) {
    return wanted.algo == CUDNN_RNN_ALGO_PERSIST_DYNAMIC ? built(handle, wanted, batch) : configured(wanted);
  }

 private:
  cudnnRNNDescriptor_t built(cudnnHandle_t handle, Settings wanted, int batch);

  cudnnRNNDescriptor_t descriptor_;
  Settings settings_;
  Kept& kept_;
  SharedBench* taken_;
};

}  // namespace compat
