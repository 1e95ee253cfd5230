// One call of cuDNN's, captured as a CUDA graph.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "api.h"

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
                                        const Launch& direct);

  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  // False if nothing was launched.
  [[nodiscard]] bool launch(cudaStream_t stream) const;
  [[nodiscard]] size_t nodes() const { return nodes_; }

 private:
  void build(cudnnHandle_t handle, cudaStream_t stream, const Launch& direct);

  Context context_;
  void* executable_ = nullptr;
  size_t nodes_ = 0;
};

}  // namespace compat
