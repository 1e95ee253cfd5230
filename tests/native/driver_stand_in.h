// A test double for libcuda.so.1. Every capture gives the same small graph, and a launch only counts.
#pragma once

#include <string>

namespace driver_stand_in {

// Set these while no other thread calls.
struct Script {
  std::string failing;  // the one function that fails
  bool copies_from_host = false;
  bool is_primary = true;
  bool allocates = false;
  unsigned long long allocation = 1;  // the id of all memory
};
Script& script();

struct Launches {
  long count = 0;
  void* stream = nullptr;  // of the latest
  std::string chain;       // its nodes from first to last: K for a kernel, F for a fill, and so on
};
// On this thread.
const Launches& launches();

long live_graphs();
long live_contexts_and_streams();

}  // namespace driver_stand_in
