// Descriptors of cuDNN 9's that the core creates for itself.
#pragma once

#include "abi/errors.h"
#include "abi/libraries.h"

namespace compat {

// Creates a descriptor at its first use, and destroys it at the end.
template <class Handle, auto Create, auto Destroy>
class Owned {
 public:
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (handle_ != nullptr) (cudnn9().*Destroy)(handle_);
  }

  Handle get() {
    if (handle_ == nullptr) check((cudnn9().*Create)(&handle_));
    return handle_;
  }

 private:
  Handle handle_ = nullptr;
};

using OwnedRnn = Owned<cudnnRNNDescriptor_t, &Cudnn9::cudnnCreateRNNDescriptor, &Cudnn9::cudnnDestroyRNNDescriptor>;
using OwnedData =
    Owned<cudnnRNNDataDescriptor_t, &Cudnn9::cudnnCreateRNNDataDescriptor, &Cudnn9::cudnnDestroyRNNDataDescriptor>;
using OwnedTensor =
    Owned<cudnnTensorDescriptor_t, &Cudnn9::cudnnCreateTensorDescriptor, &Cudnn9::cudnnDestroyTensorDescriptor>;

}  // namespace compat
