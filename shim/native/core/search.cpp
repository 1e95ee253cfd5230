#include "search.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <fstream>
#include <optional>
#include <string>

#include "guard.h"

namespace compat {
namespace {

namespace fs = std::filesystem;

constexpr const char* kName = "libcudnn.so.9";
// Local, so that a caller who expects cuDNN 8 never binds to cuDNN 9's symbols.
constexpr int kFlags = RTLD_NOW | RTLD_LOCAL;

std::string& offered_path() {
  static std::string path;
  return path;
}

fs::path path_of(void* handle) {
  link_map* map = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  return fs::weakly_canonical(map->l_name);
}

// Adds a line to `failures` and returns nothing unless `name` is a cuDNN 9.
std::optional<Opened> try_open(const std::string& name, const char* origin, std::string& failures) {
  // Opened through a symlink in another folder, cuDNN 9 cannot find its sub-libraries and aborts.
  const std::string file = name == kName ? name : fs::weakly_canonical(fs::absolute(name)).string();
  void* handle = dlopen(file.c_str(), kFlags);
  // The symbol's version tells without a call, which would load sub-libraries before they are pinned.
  if (handle != nullptr && dlvsym(handle, "cudnnGetVersion", kName) != nullptr) return Opened{handle, path_of(handle)};
  failures += std::string("\n  ") + origin + ": " + (handle == nullptr ? dlerror() : file + " is not cuDNN 9");
  if (handle != nullptr) dlclose(handle);
  return std::nullopt;
}

// `cudnn-compat install` leaves the path of the cuDNN 9 that it found in a file beside the core.
std::string installed_path() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&installed_path), &self);
  std::string path;
  std::getline(std::ifstream(fs::path(self.dli_fname).replace_filename("cudnn9.path")), path);
  return path;
}

Opened open_chosen(const char* chosen, void* loaded) {
  std::error_code missing;
  if (loaded != nullptr && !fs::equivalent(path_of(loaded), chosen, missing)) {
    throw std::runtime_error("CUDNN_COMPAT_LIBRARY is " + std::string(chosen) + ", but this process has loaded " +
                             path_of(loaded).string() + ". Two installs cannot share a process: unset the variable, " +
                             "or put its folder first in LD_LIBRARY_PATH.");
  }
  std::string failure;
  if (auto opened = try_open(chosen, "CUDNN_COMPAT_LIBRARY", failure)) return *opened;
  throw std::runtime_error("cannot load cuDNN 9." + failure + "\nSet it to the path of a libcudnn.so.9, or unset it.");
}

}  // namespace

Opened open_cudnn9() {
  void* loaded = dlopen(kName, kFlags | RTLD_NOLOAD);
  const char* chosen = std::getenv("CUDNN_COMPAT_LIBRARY");
  if (chosen != nullptr && *chosen != '\0') return open_chosen(chosen, loaded);

  std::string failures = "\n  CUDNN_COMPAT_LIBRARY: not set";
  if (loaded == nullptr) {
    failures += "\n  already loaded: none";
  } else if (auto opened = try_open(kName, "already loaded", failures)) {
    return *opened;
  }
  const char* from_run = std::getenv("CUDNN_COMPAT_FALLBACK");
  for (const std::string& fallback :
       {offered_path(), std::string(from_run != nullptr ? from_run : ""), installed_path()}) {
    if (fallback.empty()) continue;
    if (auto opened = try_open(fallback, "found by cudnn-compat", failures)) return *opened;
  }
  if (auto opened = try_open(kName, "the loader's path", failures)) return *opened;
  throw std::runtime_error("found no cuDNN 9. Looked at:" + failures +
                           "\nInstall it (pip install nvidia-cudnn-cu12, or nvidia-cudnn-cu13 for CUDA 13), and set "
                           "CUDNN_COMPAT_LIBRARY to its libcudnn.so.9.");
}

// For the Python door, which searches wheels and conda. It calls this once, before any cuDNN function.
COMPAT_EXPORT cudnnStatus_t ccompat_offer_library(const char* path) {
  try {
    offered_path() = path;
    return CUDNN_STATUS_SUCCESS;
  } catch (const std::bad_alloc&) {
    return CUDNN_STATUS_ALLOC_FAILED;
  }
}

}  // namespace compat
