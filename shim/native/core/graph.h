// One call of cuDNN's, captured as a CUDA graph.
#pragma once

#include <functional>
#include <memory>

#include "studio.h"

namespace compat {

// Makes the call, on the handle that it is given.
using Launch = std::function<cudnnStatus_t(cudnnHandle_t)>;

class Graph {
 public:
  // Null if the call cannot be captured. Either way, nothing of it has run.
  static std::shared_ptr<Graph> capture(std::shared_ptr<Studio> studio, const Launch& direct);

  explicit Graph(std::shared_ptr<Studio> studio) : studio_(std::move(studio)) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  // False if nothing was launched.
  [[nodiscard]] bool launch(cudaStream_t stream) const;
  [[nodiscard]] size_t nodes() const { return nodes_; }

 private:
  // Returns a line for the log.
  const char* build(const Launch& direct);

  std::shared_ptr<Studio> studio_;
  void* executable_ = nullptr;
  size_t nodes_ = 0;
};

}  // namespace compat
