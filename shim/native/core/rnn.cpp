#include "rnn.h"

#include <list>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "replay.h"

namespace compat {

struct Kept {
  std::mutex mutex;
  Settings settings;
  std::atomic<int> built_batch{0};  // what cudnnBuildRNNDynamic last built the real descriptor for
  std::list<SharedBench> benches;
};

namespace {

// Marks a real descriptor whose settings the core keeps. Code that calls cuDNN 9 directly may set a descriptor, or
// destroy it and get the same address again, without the core's knowing. Either wipes the mark, so stale settings are
// never used.
constexpr Clip kLegacyMark = {CUDNN_RNN_CLIP_NONE, CUDNN_NOT_PROPAGATE_NAN, -8907.0625, -8907.0625};

class Table {
 public:
  Kept* find(cudnnRNNDescriptor_t descriptor) {
    const std::shared_lock lock(mutex_);
    const auto found = kept_.find(descriptor);
    return found != kept_.end() ? &found->second : nullptr;
  }

  // A thread mostly asks for what it asked for last, and then takes no lock.
  Kept& find_or_add(cudnnRNNDescriptor_t descriptor) {
    thread_local Answer last;
    const uint64_t erasures = erasures_.load(std::memory_order_acquire);
    if (last.descriptor != descriptor || last.erasures != erasures) last = {descriptor, erasures, &look_up(descriptor)};
    return *last.kept;
  }

  void erase(cudnnRNNDescriptor_t descriptor) {
    decltype(kept_)::node_type removed;  // freed after the lock is released
    const std::unique_lock lock(mutex_);
    removed = kept_.extract(descriptor);
    ++erasures_;
  }

 private:
  struct Answer {
    cudnnRNNDescriptor_t descriptor = nullptr;
    uint64_t erasures = 0;
    Kept* kept = nullptr;
  };

  [[gnu::noinline]] Kept& look_up(cudnnRNNDescriptor_t descriptor) {
    if (Kept* kept = find(descriptor)) return *kept;
    const std::unique_lock lock(mutex_);
    return kept_[descriptor];
  }

  std::atomic<uint64_t> erasures_{1};
  std::shared_mutex mutex_;
  std::unordered_map<cudnnRNNDescriptor_t, Kept> kept_;
};

Table& table() {
  static auto* const instance = new Table;  // never destroyed: the caller's static destructors may still call
  return *instance;
}

bool is_marked(cudnnRNNDescriptor_t descriptor) { return read_clip(descriptor).fields() == kLegacyMark.fields(); }

Kept& kept_for(cudnnRNNDescriptor_t descriptor) {
  require(descriptor != nullptr, "the RNN descriptor is NULL");
  return table().find_or_add(descriptor);
}

}  // namespace

std::optional<Settings> legacy_settings(cudnnRNNDescriptor_t descriptor) {
  Kept* kept = table().find(descriptor);
  if (kept == nullptr) return std::nullopt;
  const std::scoped_lock lock(kept->mutex);
  return is_marked(descriptor) ? std::optional(kept->settings) : std::nullopt;
}

Settings settings_of(cudnnRNNDescriptor_t descriptor) {
  require(descriptor != nullptr, "the RNN descriptor is NULL");
  const std::optional<Settings> kept = legacy_settings(descriptor);
  return kept ? *kept : read_settings(descriptor);
}

void store_settings(cudnnRNNDescriptor_t descriptor, const Settings& settings) {
  require(descriptor != nullptr, "the RNN descriptor is NULL");
  if (is_replay_on() && !(settings_of(descriptor) == settings)) drop_graphs(descriptor);
  if (settings.knows_input()) {
    // Setting it again would throw away what cudnnBuildRNNDynamic built.
    Settings current = read_settings(descriptor);
    current.clip = settings.clip;
    if (current == settings) {
      write_clip(descriptor, settings.clip);
    } else {
      write_settings(descriptor, settings);
      note_built(descriptor, 0);
    }
    return;
  }
  Kept& kept = table().find_or_add(descriptor);
  const std::scoped_lock lock(kept.mutex);
  write_clip(descriptor, kLegacyMark);
  kept.settings = settings;
}

void note_built(cudnnRNNDescriptor_t descriptor, int batch) {
  Kept* kept = batch > 0 ? &table().find_or_add(descriptor) : table().find(descriptor);
  if (kept != nullptr) kept->built_batch = batch;
}

void forget(cudnnRNNDescriptor_t descriptor) {
  drop_graphs(descriptor);
  table().erase(descriptor);
}

Rnn::Rnn(cudnnRNNDescriptor_t descriptor) : descriptor_(descriptor), kept_(kept_for(descriptor)) {
  const std::scoped_lock lock(kept_.mutex);
  settings_ = is_marked(descriptor) ? kept_.settings : read_settings(descriptor);
  auto idle = kept_.benches.begin();
  while (idle != kept_.benches.end() && idle->is_taken.load(std::memory_order_acquire)) ++idle;
  taken_ = idle != kept_.benches.end() ? &*idle : &kept_.benches.emplace_back();
  taken_->is_taken.store(true, std::memory_order_relaxed);
}

cudnnRNNDescriptor_t Rnn::configured(const Settings& wanted) {
  return settings_.knows_input() && wanted == settings_ ? descriptor_ : bench().rnn(wanted);
}

cudnnRNNDescriptor_t Rnn::built(cudnnHandle_t handle, Settings wanted, int batch) {
  const bool is_real = wanted == settings_;
  if (is_real && kept_.built_batch == batch) return descriptor_;
  require(is_real || wanted.plan_batch > 0, "the dynamic algorithm needs cudnnSetPersistentRNNPlan",
          CUDNN_STATUS_INVALID_VALUE);
  // Neither version holds a call against what was built. cuDNN 8 launches a kernel made for other sizes, and with none
  // built cuDNN 9 reports success and computes nothing. So build the right one.
  wanted.plan_batch = batch;
  return bench().built_rnn(handle, wanted);
}

}  // namespace compat
