// A test double for libcuda.so.1. Every capture gives the same small graph, and a launch only counts.
#pragma once

#include <string>

namespace driver_stand_in {

// Set these while no other thread calls.
struct Script {
  std::string failing;  // This names the one function that fails.
  bool copies_from_host = false;
  bool is_primary = true;
  bool allocates = false;
  unsigned long long allocation = 1;  // All memory has this id.
  unsigned long long context_id = 1;
};
Script& script();

struct Launches {
  long count = 0;
  void* stream = nullptr;  // This is the latest launch's stream.
  std::string chain;       // These are its nodes in order: K is a kernel, M a memset, C a copy and A an allocation.
};
// Returns the launches that this thread has made.
const Launches& launches();

long live_graphs();
long live_contexts_and_streams();

}  // namespace driver_stand_in
