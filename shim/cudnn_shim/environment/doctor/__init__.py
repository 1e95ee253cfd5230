"""Say who needs which cuDNN, which is installed, and how to mend the gap. Nothing that it looks at is run."""
