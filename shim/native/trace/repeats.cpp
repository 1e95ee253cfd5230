#include "trace/repeats.h"

#include <mutex>
#include <unordered_map>

#include "abi/fork.h"
#include "abi/immortal.h"
#include "trace/lines.h"

namespace compat::trace {
namespace {

constexpr size_t kMostRemembered = 100'000;

struct Remembered {
  ForkSafeMutex mutex;
  std::unordered_map<uint64_t, Counters*> counters;
};

Remembered& remembered() {
  static const Immortal<Remembered> instance;
  return *instance;
}

}  // namespace

bool only_counts_repeats() {
  const Store* store = Store::get();
  return store != nullptr && !store->keeps_tensors() && !store->watches_nan() && Lines::get() == nullptr;
}

Counters* counters_of_repeat(const Fingerprint& call) {
  const std::scoped_lock lock(remembered().mutex);
  const auto found = remembered().counters.find(call.hash());
  return found != remembered().counters.end() ? found->second : nullptr;
}

void remember(const Fingerprint& call, Counters* counters) {
  const std::scoped_lock lock(remembered().mutex);
  if (remembered().counters.size() == kMostRemembered) remembered().counters.clear();
  remembered().counters[call.hash()] = counters;
}

}  // namespace compat::trace
