// This file also holds the functions that show a version, a status or a new enumerator other than by returning a
// status.
#include "abi/numbering.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "abi/errors.h"
#include "abi/libraries.h"
#include "impl.h"
#include "v8.h"

namespace compat {
namespace {

std::atomic<cudnnCallback_t> user_callback{nullptr};

void relay_callback(cudnnSeverity_t severity, void* user_data, const cudnnDebug_t* debug, const char* message) {
  cudnnDebug_t renumbered = debug != nullptr ? *debug : cudnnDebug_t{};
  renumbered.cudnn_version = v8::kVersion;
  renumbered.cudnnStatus = status_on_8(renumbered.cudnnStatus);
  user_callback.load()(severity, user_data, &renumbered, message);
}

}  // namespace

cudnnStatus_t status_on_8(cudnnStatus_t status) noexcept {
  if (status == CUDNN_STATUS_SUCCESS) return status;
  constexpr int kCategory = 1000;
  int old = v8::known_status(status);
  // A sub-code that is newer than the catalog counts as its category.
  if (old < 0) old = v8::known_status(status / kCategory * kCategory);
  if (old <= 0) old = v8::known_status(CUDNN_STATUS_INTERNAL_ERROR);
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): The enum lists only cuDNN 9's numbers.
  return static_cast<cudnnStatus_t>(old);
}

size_t impl::cudnnGetVersion() { return v8::kVersion; }

const char* impl::cudnnGetErrorString(cudnnStatus_t status) { return v8::status_name(status); }

void impl::cudnnGetProperty(libraryPropertyType type, int* value) {
  require_given(value);
  require(type >= MAJOR_VERSION && type <= PATCH_LEVEL, "unknown property", CUDNN_STATUS_INVALID_VALUE);
  *value = v8::kVersionParts[type];
}

void impl::cudnnQueryRuntimeError(cudnnHandle_t handle, cudnnStatus_t* rstatus, cudnnErrQueryMode_t mode,
                                  cudnnRuntimeTag_t* tag) {
  check(cudnn9().cudnnQueryRuntimeError(handle, rstatus, mode, tag));
  if (rstatus != nullptr) *rstatus = status_on_8(*rstatus);
}

void impl::cudnnSetCallback(unsigned mask, void* udata, cudnnCallback_t fptr) {
  // The old callback is never cleared, because another thread may be inside the relay.
  if (fptr != nullptr) user_callback = fptr;
  check(cudnn9().cudnnSetCallback(mask, udata, fptr != nullptr ? relay_callback : nullptr));
}

void impl::cudnnGetCallback(unsigned* mask, void** udata, cudnnCallback_t* fptr) {
  check(cudnn9().cudnnGetCallback(mask, udata, fptr));
  if (fptr != nullptr && *fptr == relay_callback) *fptr = user_callback;
}

// An engine's notes may include kinds that cuDNN 8 lacks. Old programs use notes as array indices, so leave those out.
void impl::cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t attributeName,
                                    cudnnBackendAttributeType_t attributeType, int64_t requestedElementCount,
                                    int64_t* elementCount, void* arrayOfElements) {
  const auto get = cudnn9().cudnnBackendGetAttribute;
  if (attributeType != CUDNN_TYPE_NUMERICAL_NOTE && attributeType != CUDNN_TYPE_BEHAVIOR_NOTE) {
    check(get(descriptor, attributeName, attributeType, requestedElementCount, elementCount, arrayOfElements));
    return;
  }
  std::array<int, 64> notes{};
  int64_t count = 0;
  check(get(descriptor, attributeName, attributeType, notes.size(), &count, notes.data()));
  const int known = attributeType == CUDNN_TYPE_NUMERICAL_NOTE ? v8::CUDNN_NUMERICAL_NOTE_TYPE_COUNT
                                                               : v8::CUDNN_BEHAVIOR_NOTE_TYPE_COUNT;
  const auto is_unknown = [&](int note) { return note >= known; };
  count = std::remove_if(notes.begin(), notes.begin() + count, is_unknown) - notes.begin();
  if (arrayOfElements != nullptr && requestedElementCount > 0) {
    count = std::min(count, requestedElementCount);
    std::copy_n(notes.begin(), count, static_cast<int*>(arrayOfElements));
  }
  if (elementCount != nullptr) *elementCount = count;
}

}  // namespace compat
