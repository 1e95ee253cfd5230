#include "rnn/mark.h"

namespace compat {
namespace {

// The mark is in the clipping bounds, which are the only fields that can be written while a descriptor stays unset.
// cuDNN 9 then goes on refusing to compute with it. With clipping off, the bounds mean nothing.
constexpr Clip kMark = {CUDNN_RNN_CLIP_NONE, CUDNN_NOT_PROPAGATE_NAN, -8907.0625, -8907.0625};

// No call can unset a descriptor again. So old settings are overwritten with an input width that no program has, which
// cuDNN 9 refuses to run.
constexpr int kPlaceholderWidth = 8'907'008;

Settings placeholder() {
  Settings settings;
  settings.hidden = 1;
  settings.projection = 1;
  settings.layers = 1;
  settings.width = kPlaceholderWidth;
  return settings;
}

bool holds_callers_settings(const Settings& settings) {
  return settings.knows_input() && settings.width != kPlaceholderWidth;
}

}  // namespace

void write_mark(cudnnRNNDescriptor_t descriptor) {
  if (read_clip(descriptor) == kMark) return;
  if (holds_callers_settings(read_settings(descriptor))) write_settings(descriptor, placeholder());
  write_clip(descriptor, kMark);
}

Mark read_mark(cudnnRNNDescriptor_t descriptor) {
  if (read_clip(descriptor) == kMark) return Mark::kIntact;
  const Settings settings = read_settings(descriptor);
  const bool is_new = settings == Settings{};
  return is_new || holds_callers_settings(settings) ? Mark::kReplaced : Mark::kDamaged;
}

}  // namespace compat
