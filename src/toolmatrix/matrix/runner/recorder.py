"""Store trials as they end. Those that end in one turn of the event loop share a commit."""

import asyncio
from collections.abc import Callable

from ...values import Evidence, Trial
from ..store import Store

MOST_IN_A_COMMIT = 16  # more would save next to nothing, and their evidence would pile up


class Recorder:
    def __init__(
        self, store: Store, run_id: int, group: asyncio.TaskGroup, on_stored: Callable[[Trial], object]
    ) -> None:
        self._store, self._run_id = store, run_id
        self._group, self._on_stored = group, on_stored
        self._waiting: list[tuple[Trial, Evidence]] = []

    def add(self, trial: Trial, evidence: Evidence) -> None:
        self._waiting.append((trial, evidence))
        if len(self._waiting) == 1:
            self._group.create_task(self._commit_soon())  # in the group, so that a full disk stops the run
        elif len(self._waiting) == MOST_IN_A_COMMIT:
            self.commit()

    def commit(self) -> None:
        ended, self._waiting = self._waiting, []
        if ended:
            self._store.add_all(self._run_id, ended)
        for trial, _ in ended:
            self._on_stored(trial)

    async def _commit_soon(self) -> None:
        self.commit()
