#include "library.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <string>
#include <type_traits>
#include <vector>

#include "search.h"

namespace compat {
namespace {

namespace fs = std::filesystem;

// The sub-libraries that hold the public functions, each after those that it links.
constexpr std::array<const char*, 4> kParts = {"libcudnn_graph.so.9", "libcudnn_ops.so.9", "libcudnn_cnn.so.9",
                                               "libcudnn_adv.so.9"};
constexpr size_t kEssentialParts = 2;

template <class Result, class... Parameters>
Result unavailable(Parameters... /*ignored*/) {
  if constexpr (std::is_same_v<Result, cudnnStatus_t>) {
    return CUDNN_STATUS_NOT_INITIALIZED;
  } else {
    return Result{};
  }
}

void complain(const char* message) { std::fprintf(stderr, "cudnn-compat: %s\n", message); }

// cuDNN 9 opens its sub-libraries by bare name, and would take another install's from LD_LIBRARY_PATH. The loader
// answers a bare name with the library of that name that is already loaded, so loading them by path pins them.
std::vector<void*> pin_sub_libraries(const fs::path& folder) {
  std::vector<void*> parts;
  for (const char* name : kParts) {
    void* part = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
    if (part == nullptr) part = dlopen((folder / name).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (part != nullptr) {
      parts.push_back(part);
      continue;
    }
    const std::string problem = "cuDNN 9 in " + folder.string() + " is incomplete; reinstall it. " + dlerror();
    if (parts.size() < kEssentialParts) throw std::runtime_error(problem);
    complain(problem.c_str());
  }
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    const bool is_sub_library = name.rfind("libcudnn_", 0) == 0 && entry.path().extension() == ".9";
    if (is_sub_library && dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD) == nullptr) {
      dlopen(entry.path().c_str(), RTLD_LAZY | RTLD_LOCAL);
    }
  }
  return parts;
}

void bind(Cudnn9& table) {
  const Opened opened = open_cudnn9();
  const std::vector<void*> parts = pin_sub_libraries(opened.path.parent_path());
  table.for_each([&](const char* name, auto& function) {
    // cuDNN 9 aborts when it is asked for a function whose sub-library is missing.
    const bool is_there = parts.size() == kParts.size() ||
                          std::any_of(parts.begin(), parts.end(), [&](void* part) { return dlsym(part, name); });
    if (void* address = is_there ? dlsym(opened.handle, name) : nullptr) {
      function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(address);
    }
  });
}

Cudnn9 load() noexcept {
  Cudnn9 table{};
  table.for_each([](const char* /*name*/, auto& function) { function = unavailable; });
  try {
    bind(table);
  } catch (const std::exception& error) {
    complain(error.what());
  }
  return table;
}

}  // namespace

const Cudnn9& cudnn9() noexcept {
  static const Cudnn9 table = load();
  return table;
}

}  // namespace compat
