"""Small programs in frameworks that were built for cuDNN 8. The benchmark times them, and the tests check them."""
