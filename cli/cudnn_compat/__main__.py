import sys

from cudnn_compat.main import main

sys.exit(main())
