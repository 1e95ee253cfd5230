// One call of cuDNN's, captured as a CUDA graph.
#pragma once

#include <functional>
#include <memory>

#include "driver.h"
#include "trial.h"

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

  // Launches the graph, or makes the direct call if that is faster or the launch fails.
  cudnnStatus_t run(cudaStream_t stream, const Launch& direct);
  [[nodiscard]] size_t nodes() const { return nodes_; }

 private:
  Context context_;
  void* executable_ = nullptr;
  size_t nodes_ = 0;
  Trial trial_;  // a graph belongs to one handle, which one thread uses at a time
};

}  // namespace compat
