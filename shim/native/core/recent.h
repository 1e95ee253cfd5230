// A small cache that keeps its most recently used entries, and reuses the oldest one's storage.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>

namespace compat {

template <class Entry, size_t Capacity>
class Recent {
 public:
  Recent() { std::iota(order_.begin(), order_.end(), 0); }

  // Returns the entry that `matches`, or else one that `fill` has made so. A hit allocates nothing.
  template <class Matches, class Fill>
  Entry& get(Matches matches, Fill fill) {
    if (used_ == 0 || !matches(entries_[order_[0]])) bring_to_front(matches, fill);
    return entries_[order_[0]];
  }

 private:
  template <class Matches, class Fill>
  [[gnu::noinline]] void bring_to_front(Matches matches, Fill fill) {
    size_t place = 0;
    while (place < used_ && !matches(entries_[order_[place]])) ++place;
    if (place == used_) {
      place = used_ = std::min(used_, Capacity - 1);  // if `fill` throws, the entry must never match
      fill(entries_[order_[place]]);
      ++used_;
    }
    std::rotate(order_.begin(), order_.begin() + place, order_.begin() + place + 1);
  }

  size_t used_ = 0;
  std::array<uint8_t, Capacity> order_{};  // the most recently used first
  std::array<Entry, Capacity> entries_;
};

}  // namespace compat
