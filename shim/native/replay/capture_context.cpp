#include "replay/capture_context.h"

#include <array>

#include "abi/libraries.h"
#include "replay/driver.h"

namespace compat::replay {
namespace {

bool is_primary(void* context, int device) {
  const Driver& cuda = *driver();
  unsigned flags = 0;
  int is_active = 0;
  // Retaining a primary context that is not active would create it, so that is checked first.
  if (cuda.primary_state(device, &flags, &is_active) != 0 || is_active == 0) return false;
  void* primary = nullptr;
  if (cuda.retain_primary(&primary, device) != 0 || cuda.release_primary(device) != 0) return false;
  return primary == context;
}

// Returns a new green context, or null. It has all the multiprocessors, so cuDNN and cuBLAS choose the same kernels.
void* create_green(void* context) {
  constexpr int kMultiprocessors = 1;
  constexpr unsigned kOwnDefaultStream = 1;
  const Driver& cuda = *driver();
  int device = 0;
  if (cuda.set_context(context) != 0 || cuda.current_device(&device) != 0) return nullptr;
  if (!is_primary(context, device)) return nullptr;

  std::array<uint64_t, 64> resource{};  // This is room for a CUdevResource, which the core only passes on.
  void* description = nullptr;
  void* green = nullptr;
  if (cuda.context_resource(context, resource.data(), kMultiprocessors) != 0) return nullptr;
  if (cuda.describe_resources(&description, resource.data(), 1) != 0) return nullptr;
  if (cuda.create_green(&green, description, device, kOwnDefaultStream) != 0) return nullptr;
  return green;
}

}  // namespace

bool Context::is_alive() const {
  uint64_t now = 0;
  return driver()->context_id(address, &now) == 0 && now == id;
}

bool CaptureContext::enter() {
  constexpr unsigned kNonBlocking = 1;
  const Driver& cuda = *driver();
  if (green_ == nullptr) green_ = create_green(primary_.address);
  if (green_ == nullptr || cuda.context_of_green(&green_as_context_, green_) != 0 ||
      cuda.set_context(green_as_context_) != 0) {
    return false;
  }
  cudnnHandle_t handle = nullptr;
  cudaStream_t stream = nullptr;
  if (handle_ == nullptr && cudnn9().cudnnCreate(&handle) == CUDNN_STATUS_SUCCESS) handle_ = handle;
  if (stream_ == nullptr && cuda.create_stream(&stream, kNonBlocking) == 0) stream_ = stream;
  return handle_ != nullptr && stream_ != nullptr && cudnn9().cudnnSetStream(handle_, stream_) == CUDNN_STATUS_SUCCESS;
}

void CaptureContext::discard_handle() {
  if (handle_ != nullptr) cudnn9().cudnnDestroy(handle_);
  handle_ = nullptr;
}

CaptureContext::~CaptureContext() {
  const Driver& cuda = *driver();
  void* current = nullptr;
  if (green_ == nullptr || !primary_.is_alive() || cuda.current_context(&current) != 0) return;
  cuda.set_context(primary_.address);
  cuda.synchronize();
  cuda.set_context(green_as_context_);
  discard_handle();
  if (stream_ != nullptr) cuda.destroy_stream(stream_);
  cuda.set_context(current);
  cuda.destroy_green(green_);
}

}  // namespace compat::replay
