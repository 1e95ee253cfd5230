"""What the operations share: their interface, the library under test, GPU memory, tensors and sliding windows."""
