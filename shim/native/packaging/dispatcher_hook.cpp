// A real cuDNN 8 dispatcher, such as the one that a wheel carries, asks libcudnn_cnn_infer.so.8 which of its
// sub-libraries should finalize a backend descriptor. The answer 0 sends it to the plain cudnnBackendFinalize.
#include "abi/export.h"

COMPAT_EXPORT int cudnnGetModuleForDescriptor(const void* /*descriptor*/) { return 0; }
