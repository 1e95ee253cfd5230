"""What code in any language does with cuDNN: which values are its version or a status, and what runs on the target."""
