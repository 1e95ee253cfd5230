"""Import this first, and the process's cuDNN 8 code runs on cuDNN 9.

It loads the drop-in ``libcudnn.so.8``, and gives CuPy 14 back the cuDNN modules of CuPy 13. See docs/python.md.
"""

from cudnn_shim.cupy_api import finder
from cudnn_shim.environment import drop_in

drop_in.load()
finder.register()
