#include "replay/graph_cache.h"

#include <algorithm>
#include <string_view>

namespace compat::replay {
namespace {

uint64_t hash_of(const Key& key) {
  const std::string_view bytes(reinterpret_cast<const char*>(key.data()), key.size() * sizeof(uint64_t));
  return std::hash<std::string_view>()(bytes);
}

}  // namespace

GraphCache::MissCount& GraphCache::miss_count_of(uint64_t hash) {
  auto& row = miss_counts_.at(hash % miss_counts_.size());
  // The search stops at the row's last place, which holds the oldest key. A new key overwrites that one.
  auto* place = std::find_if(row.begin(), row.end() - 1, [&](const MissCount& count) { return count.hash == hash; });
  if (place->hash != hash) *place = {hash, 0};
  std::rotate(row.begin(), place, place + 1);
  return row.front();
}

GraphCache::LookUp GraphCache::look_up(const Key& key) {
  const uint64_t hash = hash_of(key);
  const std::scoped_lock lock(mutex_);
  const auto found = entry_by_hash_.find(hash);
  const bool is_hit = found != entry_by_hash_.end() && found->second->key == key;
  budget_ = std::min(budget_ + (is_hit ? kAddedByHit : kAddedByMiss), kMaxBudget);
  if (is_hit) {
    entries_.splice(entries_.begin(), entries_, found->second);
    return {found->second->graph, false};
  }

  MissCount& misses = miss_count_of(hash);
  ++misses.calls;
  if (misses.calls < kCallsBeforeCapture || budget_ < kCaptureCost) return {nullptr, false};
  misses.calls = 0;
  budget_ -= kCaptureCost;
  return {nullptr, true};
}

// Destroying a graph can wait for the GPU. So the entry moves to `removed`, which the caller destroys after unlocking.
void GraphCache::evict(Entries::iterator entry, Entries& removed) {
  nodes_ -= entry->graph->nodes();
  entry_by_hash_.erase(entry->hash);
  removed.splice(removed.end(), entries_, entry);
}

void GraphCache::add(const Key& key, const std::shared_ptr<Graph>& graph) {
  Entries added = {{hash_of(key), key, graph}};
  Entries removed;
  const std::scoped_lock lock(mutex_);
  const bool is_new_hash = entry_by_hash_.emplace(added.front().hash, added.begin()).second;
  if (!is_new_hash) return;
  entries_.splice(entries_.begin(), added);
  nodes_ += graph->nodes();
  ++captures_;
  while (entries_.size() > kMaxGraphs || nodes_ > kMaxNodes) evict(std::prev(entries_.end()), removed);
}

void GraphCache::remove_graphs_of(const CaptureContext* context) {
  Entries removed;
  const std::scoped_lock lock(mutex_);
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (entry->graph->context() == context) evict(entry, removed);
  }
}

GraphCache::Counts GraphCache::counts() {
  const std::scoped_lock lock(mutex_);
  return {launches_, captures_, entries_.size()};
}

}  // namespace compat::replay
