// Finds and opens libcudnn.so.9.
#pragma once

#include <filesystem>
#include <stdexcept>

namespace compat {

struct Opened {
  void* handle;
  std::filesystem::path path;  // with symlinks resolved: the sub-libraries are beside it
};

// Throws std::runtime_error with the places tried and the cure.
Opened open_cudnn9();

}  // namespace compat
