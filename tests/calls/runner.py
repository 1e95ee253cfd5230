"""Run rows in child processes, so that a crash is one row's result."""

import json
import os
import signal
import tempfile
import traceback
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from tests.calls.observe import observe

CRASH = {"status": "crash"}
_work = []  # rows hold lambdas, so they reach the workers by fork


def _child(api, make_device, rows, results):
    import resource  # Windows has no such module.

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    device = make_device(api)
    for row in rows:
        signal.alarm(60)
        try:
            seen = observe(api, device, row)
        except Exception as error:
            if type(error).__name__ != "CUDARuntimeError":  # a device fault counts as a crash
                print(json.dumps({"status": traceback.format_exc()}), file=results, flush=True)
            return
        print(json.dumps(seen), file=results, flush=True)


def _run_share(share):
    api, make_device, rows, jobs = _work
    rows, seen = rows[share::jobs], []
    while len(seen) < len(rows):
        with tempfile.TemporaryFile("w+") as results:
            if (pid := os.fork()) == 0:
                try:
                    _child(api, make_device, rows[len(seen) :], results)
                finally:
                    os._exit(0)
            os.waitpid(pid, 0)
            results.seek(0)
            seen += [json.loads(line) for line in results]
        if len(seen) < len(rows) and not (seen and "Traceback" in str(seen[-1]["status"])):
            seen.append(CRASH)
    return {row.name: result for row, result in zip(rows, seen, strict=True)}


def _observe_on_windows(api, device, row):
    """Windows cannot fork, but there ctypes turns a crash into an exception."""
    try:
        return observe(api, device, row)
    except OSError:
        return CRASH


def run(api, make_device, rows, jobs):
    if os.name == "nt":
        return {row.name: _observe_on_windows(api, make_device(api), row) for row in rows}
    _work[:] = api, make_device, rows, jobs
    with ProcessPoolExecutor(jobs, mp_context=get_context("fork")) as pool:
        results = {name: seen for share in pool.map(_run_share, range(jobs)) for name, seen in share.items()}
    return {row.name: results[row.name] for row in rows}
