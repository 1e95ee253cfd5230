// The folder in which all of a program's processes collect their calls. harness/cudnn_harness/traced/tracing.py makes
// it, and reads it when the program has ended.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

namespace compat::trace {

// What has happened to one distinct call. This is in a mapped file, so it outlasts a crash.
struct Counters {
  std::atomic<uint64_t> key;
  std::atomic<uint64_t> started;
  std::atomic<uint64_t> returned;
  std::atomic<uint64_t> failed;
  std::atomic<uint64_t> last_failure;
  std::atomic<uint64_t> captured;
  std::atomic<uint64_t> samples;
  // Each bit is a reason to keep a sample that some thread has already acted on.
  std::atomic<uint64_t> claims;

  void count_return(int status) {
    ++returned;
    if (status == 0) return;
    ++failed;
    last_failure = status;
  }
};

// A number that all the processes share, under a name.
struct Tally {
  std::atomic<uint64_t> key;
  std::atomic<int64_t> value;
  std::array<char, 112> name;
};

class Store {
 public:
  // Returns null if this process is not being traced.
  static Store* get();

  [[nodiscard]] bool keeps_tensors() const { return table_->keeps_tensors != 0; }
  [[nodiscard]] bool watches_nan() const { return table_->watches_nan != 0; }

  // Returns a call's counters, or null if the table is full. `is_new` says whether no process has had that call yet.
  Counters* counters(uint64_t key, bool& is_new);
  void count_lost_call() { ++table_->lost_calls; }
  uint64_t next_sample_number() { return table_->samples++; }
  std::atomic<int64_t>& tally(std::string_view name);

  [[nodiscard]] bool has_room_for(uint64_t bytes) const { return table_->used_bytes + bytes <= table_->most_bytes; }
  // Stores a tensor's bytes unless the same are there already, and returns their name.
  std::string add_data(std::string_view bytes);
  void write(const std::string& name, std::string_view contents) const;

 private:
  struct Table {
    uint64_t keeps_tensors;
    uint64_t watches_nan;
    uint64_t most_bytes;
    std::atomic<uint64_t> used_bytes;
    std::atomic<uint64_t> lost_calls;
    std::atomic<uint64_t> samples;
    std::array<Tally, 256> tallies;
    std::array<Counters, 1 << 15> calls;
  };

  std::string folder_;
  Table* table_ = nullptr;
};

uint64_t hash_of(std::string_view bytes);
std::string name_of(uint64_t key);

}  // namespace compat::trace
