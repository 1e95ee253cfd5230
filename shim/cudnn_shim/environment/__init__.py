"""What is installed and who needs it: the search for cuDNN 9, ``run``, the import, and ``doctor``."""
