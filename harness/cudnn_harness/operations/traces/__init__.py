"""Turn the calls that ``cudnn-compat run --trace`` saw into cases. docs/verify.md describes the format."""
