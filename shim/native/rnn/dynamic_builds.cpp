#include "rnn/dynamic_builds.h"

namespace compat {

cudnnRNNDescriptor_t DynamicBuilds::get(cudnnHandle_t handle, Settings settings, int batch) {
  settings.plan_batch = batch;
  // A new thread has no context until its first call needs one. Its id is then 0, and any build will do.
  const uint64_t context = context_id(handle);
  for (const std::unique_ptr<Build>& build : builds_) {
    const bool is_same_context = context == 0 || build->context_id == context;
    if (is_same_context && build->settings == settings) return build->descriptor.get();
  }

  auto build = std::make_unique<Build>();
  cudnnRNNDescriptor_t descriptor = build->descriptor.get();
  write_settings(descriptor, settings);
  check(cudnn9().cudnnBuildRNNDynamic(handle, descriptor, batch));
  build->settings = settings;
  build->context_id = context_id(handle);

  if (builds_.size() < kMaxBuilds) {
    builds_.push_back(std::move(build));
  } else {
    // A program that cycles through its shapes needs the oldest build next, so replacing the oldest would make it
    // compile on every call. Going from the newest to the oldest instead leaves it most of its builds.
    builds_[kMaxBuilds - 1 - (replacements_++ % kMaxBuilds)] = std::move(build);
  }
  return descriptor;
}

}  // namespace compat
