"""Spacing the requests to one model, at a rate that is configured or learned from its 429s."""

import asyncio
import time

MARGIN = 1.02  # network jitter would otherwise push evenly spaced requests over the limit
SLOW_DOWN = 1.2
SPEED_UP = 0.97
FIRST_GAP = 0.005


class Pacer:
    def __init__(self, rpm: float | None) -> None:
        self.answers = 0  # replies that were not outages
        self.proven = asyncio.Event()  # set by the first of them
        self._least_gap = MARGIN * 60 / rpm if rpm else 0.0
        self._gap = self._least_gap
        self._last = float("-inf")
        self._queue = asyncio.Lock()

    async def wait(self) -> None:
        if not self._gap:
            return
        async with self._queue:
            due = max(self._last + self._gap, time.monotonic())
            await asyncio.sleep(due - time.monotonic())
            # Forgive a timer that fires a little late, but never catch up in a burst.
            self._last = max(due, time.monotonic() - self._gap / 2)

    def answered(self) -> None:
        self.answers += 1
        self.proven.set()
        faster = self._gap * SPEED_UP
        self._gap = max(self._least_gap, faster if faster > FIRST_GAP / 10 else 0.0)

    def limited(self, wait: float) -> None:
        """Slow down. The refused request sits out `wait` by itself, so the gap need never come near it."""
        self._gap = max(self._least_gap, min(max(self._gap * SLOW_DOWN, FIRST_GAP), wait / 4))
