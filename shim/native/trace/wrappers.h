// What the generated wrapper of each function does around its call. A failure to trace never fails the call.
#pragma once

#include "trace/call.h"
#include "trace/lines.h"
#include "trace/repeats.h"

namespace compat::trace {

// A call that one library makes in another is part of the program's call, and is not traced itself.
class Nesting {
 public:
  Nesting() { ++depth_; }
  ~Nesting() { --depth_; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  [[nodiscard]] static int depth() { return depth_; }

 private:
  static inline thread_local int depth_ = 0;
};

// Counts a call that could not be traced, or says so on standard error if there is nowhere to count it.
void report_failure() noexcept;

// Calls `observer` if the status is success and the call is the program's own, and returns the status.
template <class Observer>
cudnnStatus_t observe(cudnnStatus_t status, Observer observer) noexcept {
  try {
    const bool is_tracing = Store::get() != nullptr || Lines::get() != nullptr;
    if (status == CUDNN_STATUS_SUCCESS && is_tracing && Nesting::depth() == 1) observer();
  } catch (...) {
    report_failure();
  }
  return status;
}

// `identify` fills a Fingerprint, and must tell apart all the calls that `describe` does.
template <class Run, class Identify, class Describe>
cudnnStatus_t traced(const Library& library, const char* function, Run run, Identify identify, Describe describe) {
  std::optional<Fingerprint> fingerprint;
  Counters* repeated = nullptr;
  observe(CUDNN_STATUS_SUCCESS, [&] {
    if (!only_counts_repeats()) return;
    fingerprint.emplace().add("library", reinterpret_cast<uintptr_t>(&library));
    identify(*fingerprint);
    repeated = counters_of_repeat(*fingerprint);
  });
  if (repeated != nullptr) {
    ++repeated->started;
    const cudnnStatus_t status = run();
    repeated->count_return(status);
    return status;
  }

  Call call(library, function);
  bool is_described = false;
  observe(CUDNN_STATUS_SUCCESS, [&] {
    describe(call);
    is_described = true;
    call.begin();
    if (fingerprint && call.counters_for_repeats() != nullptr) remember(*fingerprint, call.counters_for_repeats());
  });
  const cudnnStatus_t status = run();
  observe(CUDNN_STATUS_SUCCESS, [&] { call.end(status); });
  return observe(status, [&] {
    if (is_described && library.is_shim && Lines::get() != nullptr) Lines::get()->add(call.as_line());
  });
}

// Adds to the number of descriptors of one kind that the program holds.
void count_descriptors(const char* name, int change);
// Notes a size that cuDNN asked for, if it is the largest so far under that name.
void note_answer(const char* name, const size_t* bytes);

}  // namespace compat::trace
