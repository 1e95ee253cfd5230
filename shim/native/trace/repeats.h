// Recognises a call that this process has made before, so that it is counted without being described again.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

#include "trace/store.h"

namespace compat::trace {

// A hash of a call's arguments. It takes a descriptor's fields as `Fields` does, but allocates nothing.
class Fingerprint {
 public:
  // A pointer counts only by whether it is null.
  template <class Value>
  void add(std::string_view name, Value value) {
    if constexpr (std::is_pointer_v<Value>) {
      mix(value != nullptr);
    } else if constexpr (std::is_floating_point_v<Value>) {
      uint64_t bits = 0;
      std::memcpy(&bits, &value, sizeof(value));
      mix(bits);
    } else {
      if (name == "type") data_type_ = static_cast<int>(value);
      mix(static_cast<uint64_t>(value));
    }
  }
  void add(std::string_view /*name*/, const int* values, int count) {
    for (int i = 0; i < count; ++i) mix(values[i]);
  }
  void add(std::string_view /*name*/, const Fingerprint& nested) { mix(nested.hash_); }

  [[nodiscard]] uint64_t hash() const { return hash_; }
  // Returns the field named "type" of the descriptor that was read, which says how to read a scaling factor.
  [[nodiscard]] int data_type() const { return data_type_; }

 private:
  // The multiplication by a large odd number spreads each bit upwards, and the shift brings the high bits back down.
  void mix(uint64_t value) {
    hash_ = (hash_ ^ value) * 0x9E3779B97F4A7C15;
    hash_ ^= hash_ >> 29;
  }

  // The start is arbitrary, but is not zero, so that leading zeros count.
  uint64_t hash_ = 0x243F6A8885A308D3;
  int data_type_ = -1;
};

// Returns whether a repeated call needs nothing but counting: no tensor is read, and no line is written.
bool only_counts_repeats();
// Returns the counters that were remembered for a call, or null.
Counters* counters_of_repeat(const Fingerprint& call);
void remember(const Fingerprint& call, Counters* counters);

}  // namespace compat::trace
