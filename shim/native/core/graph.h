// One call of cuDNN's, captured as a CUDA graph.
#pragma once

#include <functional>
#include <memory>

#include "driver.h"

namespace compat {

// A context's address can come again after a device reset. Its id cannot.
struct Context {
  void* address = nullptr;
  uint64_t id = 0;
};

using Launch = std::function<cudnnStatus_t()>;

class Graph {
 public:
  // Null if the call cannot be captured. Either way, nothing of it has run, and the handle has its stream back.
  static std::shared_ptr<Graph> capture(Context context, cudnnHandle_t handle, cudaStream_t stream,
                                        const Launch& launch);

  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  [[nodiscard]] bool launch(cudaStream_t stream) const { return driver()->launch(executable_, stream) == 0; }
  [[nodiscard]] size_t nodes() const { return nodes_; }

 private:
  Context context_;
  void* executable_ = nullptr;
  size_t nodes_ = 0;
};

}  // namespace compat
