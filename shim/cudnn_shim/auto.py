"""Import this first, and the cuDNN 8 code of this process and its children runs on cuDNN 9.

It loads the drop-in, lets packages find the NVIDIA libraries that are installed, and gives CuPy 14 back the cuDNN
modules of CuPy 13. See docs/python.md.
"""

import os

from cudnn_shim.environment import children, in_process, locate
from cudnn_shim.system import startup

in_process.load_drop_in()
in_process.prepare_name(locate.DROP_IN)
startup.watch(**children.watcher_settings({}))
os.environ.update(children.variables_for(in_process.supply(), locate.site_folders()))
