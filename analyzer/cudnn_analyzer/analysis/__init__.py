"""What the rules share: where a version or a status flows, and which code runs on which cuDNN."""
