// Marks a function that one of our libraries exports.
#pragma once

#ifdef _WIN32
#define COMPAT_EXPORT extern "C" __declspec(dllexport)
#else
#define COMPAT_EXPORT extern "C" __attribute__((visibility("default")))
#endif
