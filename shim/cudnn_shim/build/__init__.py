"""What a C or C++ build needs from the shim: compiler flags, and a copy of the shim in a folder."""
