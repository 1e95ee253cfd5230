import argparse
import ctypes
import json
import os
import re
from pathlib import Path

from cudnn_shim.bindings.prototypes import RawApi
from tests.calls import devices, rows, runner

parser = argparse.ArgumentParser(prog="python -m tests.calls", description="Run the table of odd and bad calls.")
parser.add_argument("library", help="a libcudnn.so.8, real or drop-in")
parser.add_argument("output", type=Path)
parser.add_argument("--no-gpu", action="store_true", help="use a blank handle; calls that reach the device fail")
parser.add_argument("--match", default="", help="only the rows whose name matches this regular expression")
parser.add_argument("--skip-crashes", type=Path, help="take the crashes in this earlier output as given")
options = parser.parse_args()

chosen = [row for row in rows.all_rows() if re.search(options.match, row.name)]
earlier = json.loads(options.skip_crashes.read_text())["calls"] if options.skip_crashes else {}
api = RawApi(ctypes.CDLL(options.library))
if not options.no_gpu:
    import cupy  # noqa: F401 (once, rather than after every crash)
device = devices.NoDevice if options.no_gpu else devices.Gpu
to_run = [row for row in chosen if earlier.get(row.name) != runner.CRASH]
seen = runner.run(api, device, to_run, jobs=min(os.cpu_count(), 8))
lines = ",\n".join(f"{json.dumps(row.name)}: {json.dumps(seen.get(row.name, runner.CRASH))}" for row in chosen)
options.output.write_text(f'{{"format": 1, "calls": {{\n{lines}\n}}}}\n')
