// One call of a compute function. It is counted, and a few of its runs are kept as samples, with their tensors.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trace/library.h"
#include "trace/store.h"
#include "trace/stream.h"
#include "trace/tensors.h"

namespace compat::trace {

// An intermediate is written by one operation of a graph and read by another. A host value is passed by value.
enum class Role : uint8_t { kInput, kOutput, kUpdate, kIntermediate, kHostValue };

struct Tensor {
  std::string name;
  Layout layout;
  Role role;
  const void* address;
};

class Call {
 public:
  Call(const Library& library, const char* function) : library_(library), function_(function) {}

  // `is_deferred` says that the call only adds its work to a CUDA graph.
  void set_handle(cudnnHandle_t handle, bool is_deferred);
  void add(const char* name, const std::string& value);
  void add(const char* name, const Fields& descriptor) { add(name, descriptor.as_json()); }
  void add(const char* name, const std::vector<Fields>& descriptors);
  // Adds an argument that does not make the call distinct. Each sample has its own value.
  void add_varying(const char* name, const std::string& value);
  double add_factor(const char* name, const void* factor, int data_type);
  void add_tensor(Tensor tensor);
  // A trace's archive holds each graph once, under a name. A line holds the whole graph.
  void set_graph(const std::string& name, const std::string& engine, const std::string& as_in_line);
  void set_reserve(const void* reserve, bool reads_it);
  // A search for the best engine runs on scratch data, and the program then makes a new plan for its real data.
  void set_has_new_plan() { has_new_plan_ = true; }
  void set_obstacle(const char* reason) { obstacle_ = reason; }

  // These count the call and keep its samples, if the process has a store.
  void begin();
  void end(cudnnStatus_t status);
  [[nodiscard]] std::string as_line() const;
  // Returns the counters, unless each run needs more: it uses a reserve space, or it goes into a CUDA graph.
  [[nodiscard]] Counters* counters_for_repeats() const {
    return reserve_ == nullptr && !is_deferred_ ? counters_ : nullptr;
  }

 private:
  bool claim(uint64_t reason) { return (counters_->claims.fetch_or(reason) & reason) == 0; }
  bool claim_sample();
  void start_sample();
  void read_inputs();
  void read_outputs();
  [[nodiscard]] bool are_finite(const std::vector<std::string>& data) const;
  void write_sample(std::optional<cudnnStatus_t> status, bool made_nan);

  Store* store_ = Store::get();
  const Library& library_;
  const char* function_;
  cudnnHandle_t handle_ = nullptr;
  bool is_deferred_ = false;
  bool has_new_plan_ = false;
  std::string arguments_;
  std::string only_in_archive_;
  std::string only_in_line_;
  std::string varying_;
  std::vector<Tensor> tensors_;
  const void* reserve_ = nullptr;
  bool reads_reserve_ = false;

  Counters* counters_ = nullptr;
  std::optional<Stream> stream_;
  // The sample's name is empty unless this run is kept. `follows_` names the sample that wrote the reserve space.
  std::string sample_;
  uint64_t order_ = 0;
  std::string follows_;
  // This says why the tensors cannot be kept.
  std::string obstacle_;
  bool is_over_limit_ = false;
  std::string stored_before_;
  std::vector<std::string> before_;
  std::vector<std::string> after_;
};

}  // namespace compat::trace
