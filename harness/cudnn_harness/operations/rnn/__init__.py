"""The RNN operation: its cases, their data, the float64 reference, and the two ways to run them on cuDNN."""
