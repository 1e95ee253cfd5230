"""Find what cuDNN 9 breaks in a source tree. The tree need not build, and none of it is ever run."""
