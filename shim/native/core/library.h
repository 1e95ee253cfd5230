// The one cuDNN 9 that this process uses. docs/loading.md gives the search order.
#pragma once

#include "api.h"
#include "guard.h"

namespace compat {

// Loads cuDNN 9 at the first call. Every pointer in the table can be called: if cuDNN 9, or the part of it that holds a
// function, could not be loaded, the function returns a status.
const Cudnn9& cudnn9() noexcept;

// Owns a descriptor of cuDNN 9's.
template <class Handle, auto Create, auto Destroy>
class Owned {
 public:
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (handle_ != nullptr) (cudnn9().*Destroy)(handle_);
  }

  // Creates the descriptor at its first use.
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
using OwnedFilter =
    Owned<cudnnFilterDescriptor_t, &Cudnn9::cudnnCreateFilterDescriptor, &Cudnn9::cudnnDestroyFilterDescriptor>;

}  // namespace compat
