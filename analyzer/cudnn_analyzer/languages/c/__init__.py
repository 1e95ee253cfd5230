"""C, C++ and CUDA. libclang resolves names and types, and tokens cover the code that it cannot parse."""
