#include "trace/call.h"

#include <mutex>
#include <stdexcept>
#include <unordered_map>

#include "abi/fork.h"
#include "abi/immortal.h"

namespace compat::trace {
namespace {

constexpr uint64_t kFirstRun = 1;
constexpr uint64_t kFirstRunAfterItsForward = 2;
constexpr uint64_t kFirstCapturedRun = 4;
constexpr uint64_t kFirstNan = 8;
constexpr uint64_t kMostSamplesOfNewPlans = 3;
constexpr std::array kRoleNames = {"input", "output", "update", "intermediate", "host"};

// This has the sample that last wrote each reserve space. A run that is not kept removes its entry.
struct Reserves {
  ForkSafeMutex mutex;
  std::unordered_map<const void*, std::string> samples;
};

Reserves& reserves() {
  static const Immortal<Reserves> instance;
  return *instance;
}

std::string braced(const std::string& members) { return '{' + members.substr(members.empty() ? 0 : 1) + '}'; }

}  // namespace

void Call::set_handle(cudnnHandle_t handle, bool is_deferred) {
  handle_ = handle;
  is_deferred_ = is_deferred;
}

void Call::add(const char* name, const std::string& value) { arguments_ += ',' + member(name, value); }

void Call::add(const char* name, const std::vector<Fields>& descriptors) {
  std::string text;
  for (const Fields& descriptor : descriptors) text += (text.empty() ? "" : ",") + descriptor.as_json();
  add(name, '[' + text + ']');
}

void Call::add_varying(const char* name, const std::string& value) { varying_ += ',' + member(name, value); }

double Call::add_factor(const char* name, const void* factor, int data_type) {
  if (factor == nullptr) return 0;
  const double value = read_factor(factor, data_type);
  only_in_archive_ += ',' + member(name, json(value));
  return value;
}

void Call::add_tensor(Tensor tensor) {
  if (tensor.address == nullptr || tensor.layout.dims.empty()) return;
  if (tensor.layout.bytes() == 0) obstacle_ = "a tensor's data type is packed or not known";
  tensors_.push_back(std::move(tensor));
}

void Call::set_graph(const std::string& name, const std::string& engine, const std::string& as_in_line) {
  only_in_archive_ += ',' + member("graph", quoted(name)) + ',' + member("engine", engine);
  if (!as_in_line.empty()) only_in_line_ += ',' + member("graph", as_in_line);
}

void Call::set_reserve(const void* reserve, bool reads_it) {
  reserve_ = reserve;
  reads_reserve_ = reads_it;
}

bool Call::claim_sample() {
  if (is_deferred_) return claim(kFirstCapturedRun);
  const bool is_first = claim(kFirstRun);
  const bool is_first_after_forward = !follows_.empty() && claim(kFirstRunAfterItsForward);
  const bool has_other_data = has_new_plan_ && store_->keeps_tensors() && counters_->samples < kMostSamplesOfNewPlans;
  return is_first || is_first_after_forward || has_other_data;
}

void Call::start_sample() {
  sample_ = name_of(counters_->key) + '-' + std::to_string(counters_->samples++);
  order_ = store_->next_sample_number();
}

std::string Call::as_line() const {
  std::string names;
  for (const Tensor& tensor : tensors_) names += (names.empty() ? "" : ",") + quoted(tensor.name);
  return R"({"format":1,"call":)" + quoted(function_) + arguments_ + only_in_line_ + R"(,"tensors":[)" + names + "]}\n";
}

void Call::begin() {
  if (store_ == nullptr) return;
  std::string tensors;
  for (const auto& [name, layout, role, address] : tensors_) {
    const auto rank = static_cast<int64_t>(layout.dims.size());
    tensors += ',' + member(name.c_str(), object({{"role", quoted(kRoleNames.at(static_cast<size_t>(role)))},
                                                  {"type", json(layout.type)},
                                                  {"dims", list(layout.dims, rank)},
                                                  {"strides", list(layout.strides, rank)}}));
  }
  const std::string text = object({{"function", quoted(function_)},
                                   {"library", library_.description},
                                   {"arguments", braced(arguments_ + only_in_archive_)},
                                   {"tensors", braced(tensors)}});
  bool is_new = false;
  const uint64_t key = hash_of(text);
  counters_ = store_->counters(key, is_new);
  if (counters_ == nullptr) {
    store_->count_lost_call();
    return;
  }
  ++counters_->started;
  if (is_new) store_->write("calls/" + name_of(key), text);

  if (reserve_ != nullptr) {
    const std::scoped_lock lock(reserves().mutex);
    const auto entry = reserves().samples.extract(reserve_);
    if (entry && reads_reserve_) follows_ = entry.mapped();
  }
  cudaStream_t stream = nullptr;
  const bool reads_device =
      (store_->keeps_tensors() || store_->watches_nan()) && !tensors_.empty() && obstacle_.empty();
  if (reads_device && library_.functions.cudnnGetStream(handle_, &stream) == CUDNN_STATUS_SUCCESS) {
    stream_.emplace(stream);
    try {
      is_deferred_ = is_deferred_ || stream_->is_capturing();
    } catch (const std::runtime_error& error) {
      obstacle_ = error.what();
    }
  }
  if (is_deferred_) {
    ++counters_->captured;
    obstacle_ = "it was captured in a CUDA graph";
  }
  if (claim_sample()) start_sample();
  const bool is_watched = store_->watches_nan() && (counters_->claims & kFirstNan) == 0;
  const bool needs_tensors = is_watched || (store_->keeps_tensors() && !sample_.empty());
  if (!obstacle_.empty() || !needs_tensors) stream_.reset();
  read_inputs();
  // The inputs are on disk before the call, in case it crashes.
  if (!sample_.empty()) write_sample(std::nullopt, false);
}

void Call::end(cudnnStatus_t status) {
  if (counters_ == nullptr) return;
  counters_->count_return(status);
  if (status == CUDNN_STATUS_SUCCESS) read_outputs();
  const bool made_nan =
      store_->watches_nan() && stream_ && !are_finite(after_) && are_finite(before_) && claim(kFirstNan);
  if (made_nan && sample_.empty()) start_sample();
  if (sample_.empty()) return;
  write_sample(status, made_nan);
  if (reserve_ != nullptr && (!reads_reserve_ || !follows_.empty())) {
    const std::scoped_lock lock(reserves().mutex);
    reserves().samples[reserve_] = sample_;
  }
}

void Call::read_inputs() {
  if (!stream_ && sample_.empty()) return;
  before_.resize(tensors_.size());
  for (size_t i = 0; i < tensors_.size(); ++i) {
    const auto& [name, layout, role, address] = tensors_[i];
    try {
      if (role == Role::kHostValue) before_[i].assign(static_cast<const char*>(address), layout.bytes());
      if (stream_ && (role == Role::kInput || role == Role::kUpdate))
        before_[i] = stream_->read(address, layout.bytes());
    } catch (const std::exception& error) {
      obstacle_ = error.what();
      stream_.reset();
    }
  }
}

void Call::read_outputs() {
  after_.resize(tensors_.size());
  for (size_t i = 0; stream_ && i < tensors_.size(); ++i) {
    const auto& [name, layout, role, address] = tensors_[i];
    try {
      if (role != Role::kInput && role != Role::kHostValue) after_[i] = stream_->read(address, layout.bytes());
    } catch (const std::exception& error) {
      obstacle_ = error.what();
      after_.clear();
      return;
    }
  }
}

// Host values are left out, because attention's masks are made with an infinite one.
bool Call::are_finite(const std::vector<std::string>& data) const {
  for (size_t i = 0; i < data.size(); ++i) {
    const Tensor& tensor = tensors_[i];
    const bool counts = tensor.role != Role::kHostValue && tensor.role != Role::kIntermediate && !data[i].empty();
    if (counts && !tensor.layout.is_finite(data[i])) return false;
  }
  return true;
}

void Call::write_sample(std::optional<cudnnStatus_t> status, bool made_nan) {
  size_t bytes = 0;
  for (const Tensor& tensor : tensors_) bytes += tensor.layout.bytes();
  // The room is checked once, before the call. The run that made a NaN is what the user asked for, so it always fits.
  if (!status && stream_ && store_->keeps_tensors() && !store_->has_room_for(bytes)) {
    obstacle_ = "the trace had reached its size limit";
    is_over_limit_ = true;
  }
  const bool has_tensors = stream_ && (made_nan || (store_->keeps_tensors() && !is_over_limit_));
  const auto stored = [&](const std::vector<std::string>& data) {
    std::string members;
    for (size_t i = 0; i < data.size(); ++i) {
      if (data[i].empty() || (!has_tensors && tensors_[i].role != Role::kHostValue)) continue;
      members += ',' + member(tensors_[i].name.c_str(), quoted(store_->add_data(data[i])));
    }
    return braced(members);
  };
  if (stored_before_.empty() || made_nan) stored_before_ = stored(before_);
  store_->write("samples/" + sample_, object({{"before", stored_before_},
                                              {"after", stored(after_)},
                                              {"arguments", braced(varying_)},
                                              {"status", status ? json(*status) : "null"},
                                              {"order", json(order_)},
                                              {"follows", quoted(follows_)},
                                              {"made_nan", json(made_nan)},
                                              {"obstacle", quoted(obstacle_)}}));
}

}  // namespace compat::trace
