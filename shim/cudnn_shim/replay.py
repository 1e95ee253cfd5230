"""The switch for replay of repeated RNN calls as CUDA graphs. See docs/replay.md."""

import ctypes
from typing import NamedTuple

from cudnn_shim import core


class ReplayCounts(NamedTuple):
    replays: int
    captures: int
    graphs: int
    """Those that are kept now."""


def set_replay(is_on: bool) -> bool:
    """For the whole process and every door. Returns whether it was on."""
    return bool(core.load().ccompat_set_replay(bool(is_on)))


def replay_counts() -> ReplayCounts:
    core.load().ccompat_replay_counts(counts := (ctypes.c_uint64 * len(ReplayCounts._fields))())
    return ReplayCounts(*counts)
