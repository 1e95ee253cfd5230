"""Turn the catalog into the native sources and the overlay headers. CMake runs this at build time."""
