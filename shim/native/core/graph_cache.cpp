#include "graph_cache.h"

#include <algorithm>
#include <string_view>

namespace compat {
namespace {

uint64_t hash_of(const Key& key) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(key.data()), key.size() * sizeof(uint64_t)});
}

}  // namespace

GraphCache::Advice GraphCache::look_up(const Key& key) {
  const uint64_t hash = hash_of(key);
  const std::scoped_lock lock(mutex_);
  const auto found = index_.find(hash);
  const bool is_kept = found != index_.end() && found->second->key == key;
  credit_ = std::min(credit_ + (is_kept ? kEarnedByReplay : 1), kMaxCredit);
  if (is_kept) {
    entries_.splice(entries_.begin(), entries_, found->second);
    ++counts_.replays;
    return {found->second->graph};
  }
  auto& row = sightings_.at(hash % sightings_.size());
  auto* seen = std::find_if(row.begin(), row.end() - 1, [&](const Sighting& one) { return one.hash == hash; });
  if (seen->hash != hash) *seen = {hash, 0};
  std::rotate(row.begin(), seen, seen + 1);
  if (++row.front().count < kSightingsToCapture || credit_ < kCaptureCost) return {};
  row.front().count = 0;
  credit_ -= kCaptureCost;
  return {nullptr, true};
}

void GraphCache::evict(Entries::iterator entry, Entries& removed) {
  nodes_ -= entry->graph->nodes();
  index_.erase(entry->hash);
  removed.splice(removed.end(), entries_, entry);
}

void GraphCache::add(const Key& key, const std::shared_ptr<Graph>& graph) {
  Entries added = {{hash_of(key), key, graph}};
  Entries removed;  // destroyed after the lock is released
  const std::scoped_lock lock(mutex_);
  if (!index_.emplace(added.front().hash, added.begin()).second) return;
  entries_.splice(entries_.begin(), added);
  nodes_ += graph->nodes();
  ++counts_.captures;
  while (entries_.size() > kMaxGraphs || nodes_ > kMaxNodes) evict(std::prev(entries_.end()), removed);
}

void GraphCache::drop(const void* owner) {
  const auto word = reinterpret_cast<uintptr_t>(owner);
  Entries removed;
  const std::scoped_lock lock(mutex_);
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (entry->key[0] == word || entry->key[1] == word) evict(entry, removed);
  }
}

GraphCache::Counts GraphCache::counts() {
  const std::scoped_lock lock(mutex_);
  return {counts_.replays, counts_.captures, entries_.size()};
}

}  // namespace compat
