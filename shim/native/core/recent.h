// A small cache that keeps its most recently used entries, and reuses the oldest one's storage.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <list>

namespace compat {

template <class Entry, size_t Capacity>
class Recent {
 public:
  // Returns the entry that `matches`, or else one that `fill` has made so. A hit allocates nothing.
  template <class Matches, class Fill>
  Entry& get(Matches matches, Fill fill) {
    if (entries_.empty() || !matches(entries_.front())) bring_to_front(matches, fill);
    return entries_.front();
  }

 private:
  template <class Matches, class Fill>
  [[gnu::noinline]] void bring_to_front(Matches matches, Fill fill) {
    auto found = std::find_if(entries_.begin(), entries_.end(), matches);
    if (found == entries_.end()) {
      if (entries_.size() < Capacity) entries_.emplace_back();
      try {
        fill(entries_.back());
      } catch (...) {
        entries_.pop_back();  // half filled, so it must never match
        throw;
      }
      found = std::prev(entries_.end());
    }
    entries_.splice(entries_.begin(), entries_, found);
  }

  std::list<Entry> entries_;
};

}  // namespace compat
