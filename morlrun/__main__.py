"""`python -m morlrun`."""

import os
import sys

# Python puts the current folder first, where a received folder's files would replace any library.
if not sys.flags.safe_path and sys.path[0] in ("", os.getcwd()):  # noqa: PTH109
    del sys.path[0]

from morlrun.cli.main import main

main()
