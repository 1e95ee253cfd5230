#include "rnn/state.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "abi/immortal.h"
#include "rnn/mark.h"

namespace compat {
namespace {

// The core holds one of these for each address at which it has seen an RNN descriptor. It may outlive that descriptor,
// so nothing in it is trusted by address alone: the settings need the mark, and the caches are searched by content.
struct LegacyRnnState {
  std::mutex mutex;
  std::optional<Settings> settings;
  std::list<CacheSlot> slots;
};

class StateTable {
 public:
  LegacyRnnState* find(cudnnRNNDescriptor_t descriptor) {
    const std::shared_lock lock(mutex_);
    const auto found = states_.find(descriptor);
    return found != states_.end() ? &found->second : nullptr;
  }

  // A thread mostly asks for the descriptor that it asked for last. It then takes no lock.
  LegacyRnnState& find_or_add(cudnnRNNDescriptor_t descriptor) {
    thread_local Answer last;
    const uint64_t erasures = erasures_.load(std::memory_order_acquire);
    if (last.descriptor != descriptor || last.erasures != erasures) {
      last = {descriptor, erasures, &find_or_add_with_lock(descriptor)};
    }
    return *last.state;
  }

  void erase(cudnnRNNDescriptor_t descriptor) {
    // This is declared before the lock, so that the state is destroyed after the lock is released.
    decltype(states_)::node_type removed;
    const std::unique_lock lock(mutex_);
    removed = states_.extract(descriptor);
    ++erasures_;
  }

 private:
  struct Answer {
    cudnnRNNDescriptor_t descriptor = nullptr;
    uint64_t erasures = 0;
    LegacyRnnState* state = nullptr;
  };

  LegacyRnnState& find_or_add_with_lock(cudnnRNNDescriptor_t descriptor) {
    if (LegacyRnnState* state = find(descriptor)) return *state;
    const std::unique_lock lock(mutex_);
    return states_[descriptor];
  }

  std::atomic<uint64_t> erasures_{1};
  std::shared_mutex mutex_;
  std::unordered_map<cudnnRNNDescriptor_t, LegacyRnnState> states_;
};

StateTable& table() {
  static const Immortal<StateTable> instance;
  return *instance;
}

void require_descriptor(cudnnRNNDescriptor_t descriptor) {
  require(descriptor != nullptr, "the RNN descriptor is NULL");
}

// Returns the state's settings if they still describe the descriptor. The caller must hold the state's mutex.
std::optional<Settings> valid_settings(LegacyRnnState& state, cudnnRNNDescriptor_t descriptor) {
  if (!state.settings) return std::nullopt;
  const Mark mark = read_mark(descriptor);
  require_supported(mark != Mark::kDamaged,
                    "a call that went straight to cuDNN 9 set the clipping of a descriptor from a legacy setter. "
                    "Make that call through the shim too");
  if (mark == Mark::kReplaced) state.settings.reset();
  return state.settings;
}

void store_in_descriptor(cudnnRNNDescriptor_t descriptor, const Settings& settings) {
  Settings current = read_settings(descriptor);
  if (current == settings) return;
  // If only the clipping differs, the descriptor is not set again, which would discard what cudnnBuildRNNDynamic built.
  current.clip = settings.clip;
  if (current == settings) {
    write_clip(descriptor, settings.clip);
  } else {
    write_settings(descriptor, settings);
  }
}

void store_beside_descriptor(cudnnRNNDescriptor_t descriptor, const Settings& settings) {
  LegacyRnnState& state = table().find_or_add(descriptor);
  const std::scoped_lock lock(state.mutex);
  write_mark(descriptor);
  state.settings = settings;
}

}  // namespace

std::optional<Settings> legacy_settings(cudnnRNNDescriptor_t descriptor) {
  LegacyRnnState* state = table().find(descriptor);
  if (state == nullptr) return std::nullopt;
  const std::scoped_lock lock(state->mutex);
  return valid_settings(*state, descriptor);
}

Settings settings_of(cudnnRNNDescriptor_t descriptor) {
  require_descriptor(descriptor);
  const std::optional<Settings> legacy = legacy_settings(descriptor);
  return legacy ? *legacy : read_settings(descriptor);
}

void store_settings(cudnnRNNDescriptor_t descriptor, const Settings& settings) {
  require_descriptor(descriptor);
  if (settings.knows_input()) {
    store_in_descriptor(descriptor, settings);
  } else {
    store_beside_descriptor(descriptor, settings);
  }
}

void forget_descriptor(cudnnRNNDescriptor_t descriptor) { table().erase(descriptor); }

ActiveRnn::ActiveRnn(cudnnRNNDescriptor_t descriptor) : descriptor_(descriptor) {
  require_descriptor(descriptor);
  LegacyRnnState& state = table().find_or_add(descriptor);
  const std::scoped_lock lock(state.mutex);
  const std::optional<Settings> legacy = valid_settings(state, descriptor);
  settings_ = legacy ? *legacy : read_settings(descriptor);

  const auto is_free = [](const CacheSlot& slot) { return !slot.is_taken.load(std::memory_order_acquire); };
  const auto free_slot = std::find_if(state.slots.begin(), state.slots.end(), is_free);
  slot_ = free_slot != state.slots.end() ? &*free_slot : &state.slots.emplace_back();
  slot_->is_taken.store(true, std::memory_order_relaxed);
}

cudnnRNNDescriptor_t ActiveRnn::configured(const Settings& wanted) {
  return wanted == settings_ ? descriptor_ : cache().rnn(wanted);
}

cudnnRNNDescriptor_t ActiveRnn::runnable(cudnnHandle_t handle, const Settings& wanted, int batch) {
  if (wanted.algo != CUDNN_RNN_ALGO_PERSIST_DYNAMIC) return configured(wanted);
  const bool is_set_by_v8 = wanted == settings_;
  require(is_set_by_v8 || wanted.plan_batch > 0, "the dynamic algorithm needs cudnnSetPersistentRNNPlan",
          CUDNN_STATUS_INVALID_VALUE);
  // Neither version checks a call against what was built. cuDNN 8 launches a kernel that was made for other sizes, and
  // with nothing built cuDNN 9 reports success and computes nothing. No getter says what the caller's descriptor is
  // built for, and a call that goes straight to cuDNN 9 can change that. So these calls always run on the core's own.
  return cache().dynamic_rnn(handle, wanted, batch);
}

}  // namespace compat
