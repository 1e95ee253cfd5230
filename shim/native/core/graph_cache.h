// The graphs that are kept, and the choice of which calls are worth a capture. Any thread may use it.
#pragma once

#include <array>
#include <list>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "graph.h"

namespace compat {

// All that a graph depends on. It starts with the caller's handle and RNN descriptor.
using Key = std::vector<uint64_t>;

class GraphCache {
 public:
  struct Advice {
    std::shared_ptr<Graph> graph;
    bool should_capture = false;
  };
  struct Counts {
    uint64_t replays, captures, graphs;
  };

  Advice look_up(const Key& key);
  void add(const Key& key, const std::shared_ptr<Graph>& graph);
  // Those of a handle or a descriptor.
  void drop(const void* owner);
  Counts counts();

 private:
  static constexpr size_t kMaxGraphs = 256;
  static constexpr size_t kMaxNodes = 200'000;
  static constexpr unsigned kSightingsToCapture = 3;
  // Captures are paid for from a credit that calls earn. So those that never pay off cost a small share of the time.
  static constexpr int kCaptureCost = 256;
  static constexpr int kEarnedByReplay = 64;
  static constexpr int kMaxCredit = 128 * kCaptureCost;

  struct Entry {
    uint64_t hash;
    Key key;
    std::shared_ptr<Graph> graph;
  };
  struct Sighting {
    uint64_t hash;
    unsigned count;
  };
  using Entries = std::list<Entry>;

  void evict(Entries::iterator entry, Entries& removed);

  std::mutex mutex_;
  Entries entries_;  // the most recently used first
  std::unordered_map<uint64_t, Entries::iterator> index_;
  std::array<std::array<Sighting, 4>, 1024> sightings_{};
  size_t nodes_ = 0;
  int credit_ = kMaxCredit;
  Counts counts_{};
};

}  // namespace compat
