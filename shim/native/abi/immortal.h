// A program may call cuDNN from an atexit handler or a static destructor, after the core's own static and thread-local
// objects would have been destroyed. So the core has none with a destructor, and clang-tidy checks that.
#pragma once

namespace compat {

// Holds a static object that is never destroyed.
template <class Value>
class Immortal {
 public:
  Value& operator*() const { return *value_; }
  Value* operator->() const { return value_; }

 private:
  Value* value_ = new Value;
};

}  // namespace compat
