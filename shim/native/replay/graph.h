// One call of cuDNN's, captured as a CUDA graph.
#pragma once

#include <memory>

#include "replay/capture_context.h"
#include "rnn/hooks.h"

namespace compat::replay {

class Graph {
 public:
  // Returns null if the call cannot be captured. Either way, nothing of the call has run.
  static std::shared_ptr<Graph> capture(std::shared_ptr<CaptureContext> context, const DirectCall& direct_call);

  explicit Graph(std::shared_ptr<CaptureContext> context) : context_(std::move(context)) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  // Returns false if nothing was launched.
  [[nodiscard]] bool launch(cudaStream_t stream) const;
  [[nodiscard]] const CaptureContext* context() const { return context_.get(); }
  [[nodiscard]] size_t nodes() const { return nodes_; }

 private:
  // Captures the call and makes the executable graph. Returns a line for the log that says how that went.
  const char* build(const DirectCall& direct_call);

  std::shared_ptr<CaptureContext> context_;
  void* executable_ = nullptr;
  size_t nodes_ = 0;
};

}  // namespace compat::replay
