"""Find the nested spans of a file that hold an offset."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class Intervals(Generic[T]):
    def __init__(self, spans: Iterable[tuple[int, int, T]]) -> None:
        self._spans = sorted(spans, key=lambda span: (span[0], -span[1]))
        self._starts = [span[0] for span in self._spans]
        self._outer: list[int] = []
        still_open: list[int] = []
        for index, (start, _, _) in enumerate(self._spans):
            while still_open and self._spans[still_open[-1]][1] <= start:
                still_open.pop()
            self._outer.append(still_open[-1] if still_open else -1)
            still_open.append(index)

    def around(self, offset: int) -> Iterator[T]:
        """Yield the value of each span that holds an offset, from the innermost outwards."""
        index = bisect_right(self._starts, offset) - 1
        while index >= 0:
            _, end, value = self._spans[index]
            if offset < end:
                yield value
            index = self._outer[index]
