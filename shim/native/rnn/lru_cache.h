// A small cache that holds the most recently used entries, and reuses the storage of the oldest.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>

namespace compat {

template <class Entry, size_t Capacity>
class LruCache {
 public:
  LruCache() { std::iota(order_.begin(), order_.end(), 0); }

  // Returns the entry for which `matches` is true. If there is none, `overwrite` turns the oldest entry into it.
  // Finding an entry allocates nothing.
  template <class Matches, class Overwrite>
  Entry& get(Matches matches, Overwrite overwrite) {
    size_t place = 0;
    while (place < used_ && !matches(entries_[order_[place]])) ++place;
    if (place == used_) {
      // The entry does not count as used until `overwrite` has returned, so that it never matches if that throws.
      used_ = std::min(used_, Capacity - 1);
      place = used_;
      overwrite(entries_[order_[place]]);
      ++used_;
    }
    std::rotate(order_.begin(), order_.begin() + place, order_.begin() + place + 1);
    return entries_[order_[0]];
  }

 private:
  size_t used_ = 0;
  // These are indices into `entries_`, with the most recently used first.
  std::array<uint8_t, Capacity> order_{};
  std::array<Entry, Capacity> entries_;
};

}  // namespace compat
