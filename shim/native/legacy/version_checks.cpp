// cuDNN 9 merged each pair of inference and training libraries, and with them their version checks.
#include "abi/errors.h"
#include "abi/libraries.h"
#include "impl.h"

namespace compat {

void impl::cudnnOpsInferVersionCheck() { check(cudnn9().cudnnOpsVersionCheck()); }
void impl::cudnnOpsTrainVersionCheck() { check(cudnn9().cudnnOpsVersionCheck()); }
void impl::cudnnCnnInferVersionCheck() { check(cudnn9().cudnnCnnVersionCheck()); }
void impl::cudnnCnnTrainVersionCheck() { check(cudnn9().cudnnCnnVersionCheck()); }
void impl::cudnnAdvInferVersionCheck() { check(cudnn9().cudnnAdvVersionCheck()); }
void impl::cudnnAdvTrainVersionCheck() { check(cudnn9().cudnnAdvVersionCheck()); }

}  // namespace compat
