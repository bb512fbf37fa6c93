"""Writing a store. Everything is redacted on its way in, and each trial is committed as it is added."""

import json
import platform
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import FileLock, Timeout

from ... import __version__
from ...config.redaction import Redactor
from ...values import Evidence, InputError, Row, Run, Trial, digest
from ...values.jsontext import dumps
from .columns import put_trial
from .database import FILE_NAME, close_to_one_file, explained, open_to_write
from .packing import Packer
from .reader import Reader
from .redacting import clean_run

T = TypeVar("T")


class _ByKey(dict[str, T]):
    """`get` takes a trial's own key, though one that holds a secret was stored as its hash."""

    def get(self, key: str, default: Any = None) -> Any:
        return super().get(key if key in self else digest(key), default)


class Store:
    def __init__(self, folder: str | Path, redactor: Redactor | None = None) -> None:
        self.folder = Path(folder).expanduser()
        self.path = self.folder / FILE_NAME
        self._redactor = redactor or Redactor()
        self._claimed: set[int] = set()
        self._held = ExitStack()
        with explained(self.path):
            self._db = open_to_write(self.path)
        self._held.callback(close_to_one_file, self._db)
        self._packer = Packer(self._db, self._redactor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._held.close()

    def begin(self, run: Run) -> Run:
        """Store a new run, and return it with its id, start time and versions."""
        started = datetime.now(UTC).isoformat(timespec="seconds")
        versions = {"toolmatrix": __version__, "python": platform.python_version()} | run.versions
        run = replace(run, started=run.started or started, versions=versions)
        text = dumps(clean_run(self._redactor, run)).decode()
        with explained(self.path), self._db:
            [(number,)] = self._db.execute("INSERT INTO runs (run) VALUES (?) RETURNING id", (text,))
            self._claim(number)
        return replace(run, id=number)

    def reopen(self, run: Run) -> None:
        """Take a stored run over, and store it as it is now described."""
        text = dumps(clean_run(self._redactor, run)).decode()
        with explained(self.path), self._db:
            self._claim(run.id)
            self._db.execute("UPDATE runs SET run = ? WHERE id = ?", (text, run.id))

    def finished(self, run_id: int) -> dict[str, Row]:
        """By key, the trials that need not run again. Errors are left out, so that they get another try."""
        found: dict[str, Row] = {}
        for batch in Reader(self.path).trials(run_id):
            rows = map(Row._make, zip(*(batch[name] for name in Row._fields), strict=True))
            found |= {key: row for key, row in zip(batch["key"], rows, strict=True) if row.outcome != "error"}
        return _ByKey(found)

    def errors(self, run_id: int) -> dict[str, int]:
        """By key, the tokens of the trials that were sent and ended in an error."""
        query = """SELECT key, input_tokens + output_tokens FROM trials
            WHERE run = ? AND outcome = 'error' AND requests > 0"""
        with explained(self.path):
            return _ByKey(self._db.execute(query, (run_id,)).fetchall())

    def add(self, run_id: int, trial: Trial, evidence: Evidence) -> int:
        """Store a trial in place of any that the run has under its key, and return its id."""
        return self.add_all(run_id, [(trial, evidence)])[0]

    def add_all(self, run_id: int, trials: Iterable[tuple[Trial, Evidence]]) -> list[int]:
        """As `add`, in one commit."""
        try:
            with explained(self.path), self._db:
                return [self._put(run_id, *each) for each in trials]
        except BaseException:
            self._packer = Packer(self._db, self._redactor)  # what the old one shared has been rolled back
            raise

    def finish(self, run_id: int, stopped: str = "") -> None:
        """Record why the run ended early, or that it did not."""
        self.update(run_id, "stopped", self._redactor.text(stopped))

    def update(self, run_id: int, field: str, value: str | int) -> None:
        """Set one field of a stored run."""
        query = "UPDATE runs SET run = json_set(run, ?, json(?)) WHERE id = ?"
        with explained(self.path), self._db:
            self._db.execute(query, (f"$.{field}", json.dumps(value), run_id))

    def _claim(self, run_id: int) -> None:
        """Keep others off a run, or both would pay for the same trials. A kill frees the lock."""
        if run_id in self._claimed:
            return
        path = self.folder / f".run-{run_id}.lock"
        lock = FileLock(path, timeout=0, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Run {run_id} in {self.folder} is still going. Wait for it, or stop it."
            ) from None
        self._claimed.add(run_id)
        self._held.callback(_release, lock, path)

    def _put(self, run_id: int, trial: Trial, evidence: Evidence) -> int:
        packed = self._packer.pack(trial, evidence)
        number = put_trial(self._db, run_id, packed.trial)
        self._db.execute("REPLACE INTO evidence VALUES (?, ?, ?)", (number, packed.sample, packed.data))
        return number


def _release(lock: FileLock, path: Path) -> None:
    lock.release()
    with suppress(OSError):  # on Windows it is gone already
        path.unlink()
