"""Writing a store. Everything is redacted on its way in, and each trial is committed as it is added."""

import hashlib
import json
import platform
import sqlite3
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from zstandard import DICT_TYPE_RAWCONTENT, ZstdCompressionDict, ZstdCompressor

from .. import __version__
from ..jsontext import dumps
from ..redaction import Redactor
from ..values import Evidence, InputError, Outcome, Run, Trial
from .columns import put_trial
from .database import FILE_NAME, close_to_one_file, explained, open_to_write
from .reader import Reader

KEPT_SAMPLES = 128


class Finished(NamedTuple):
    outcome: Outcome
    modes: tuple[str, ...]


class Store:
    def __init__(self, folder: str | Path, redactor: Redactor | None = None) -> None:
        self.folder = Path(folder).expanduser()
        self.path = self.folder / FILE_NAME
        self._redactor = redactor or Redactor()
        self._samples: dict[tuple[object, ...], tuple[str, ZstdCompressor]] = {}
        self._catalogue = lru_cache(KEPT_SAMPLES)(self._share_catalogue)
        self._claimed: set[int] = set()
        self._held = ExitStack()
        with explained(self.path):
            self._db = open_to_write(self.path)
        self._held.callback(close_to_one_file, self._db)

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
        text = dumps(self._redactor.run(run)).decode()
        with explained(self.path), self._db:
            [(number,)] = self._db.execute("INSERT INTO runs (run) VALUES (?) RETURNING id", (text,))
            self._claim(number)
        return replace(run, id=number)

    def resume(self, fingerprint: str) -> Run | None:
        """The latest matrix run, which is then ours to go on with; None if there is none."""
        runs = [run for run in Reader(self.path).runs() if run.kind == "matrix"]
        if not runs:
            return None
        if runs[-1].fingerprint != fingerprint:
            raise InputError(
                f"Cannot resume run {runs[-1].id} in {self.folder}: the plan changed since it began. "
                "Give the same tools, cases, models and settings, or start a new run."
            )
        with explained(self.path):
            self._claim(runs[-1].id)
        return runs[-1]

    def finished(self, run_id: int) -> dict[str, Finished]:
        """By key, the trials that need not run again. Errors are left out, so that they get another try."""
        return {
            key: Finished(outcome, tuple(modes))
            for batch in Reader(self.path).trials(run_id)
            for key, outcome, modes in zip(batch["key"], batch["outcome"], batch["modes"], strict=True)
            if outcome != "error"
        }

    def add(self, run_id: int, trial: Trial, evidence: Evidence) -> int:
        """Store a trial in place of any that the run has under its key, and return its id."""
        with explained(self.path):
            data = self._pack(evidence)
            # Only in its assembled form does a streamed reply show what its reasoning holds.
            rest = dumps([trial.reason, trial.model_id, [each.reply.native for each in evidence.exchanges]])
            if self._redactor.suspects((data + rest).decode()):
                trial, evidence = self._redactor.trial(trial, evidence)
                data = self._pack(evidence)
            sample, compressor = self._sample(trial, evidence, data)
            with self._db:
                number = put_trial(self._db, run_id, trial)
                row = number, sample, compressor.compress(data)
                self._db.execute("REPLACE INTO evidence VALUES (?, ?, ?)", row)
        return number

    def finish(self, run_id: int, stopped: str = "") -> None:
        """Record why the run ended early, or that it did not."""
        reason = json.dumps(self._redactor.text(stopped))
        with explained(self.path), self._db:
            self._db.execute(
                "UPDATE runs SET run = json_set(run, '$.stopped', json(?)) WHERE id = ?", (reason, run_id)
            )

    def _claim(self, run_id: int) -> None:
        """Keep other processes off a run, or both would pay for the same trials.

        The lock is on an empty SQLite file: that works on every system, and ends when its process does.
        """
        if run_id in self._claimed:
            return
        path = self.folder / f".run-{run_id}.lock"
        lock = sqlite3.connect(path, timeout=0, check_same_thread=False)
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            lock.close()
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise InputError(
                f"Run {run_id} in {self.folder} is still going. Wait for it, or stop it."
            ) from None
        self._claimed.add(run_id)
        self._held.callback(_release, lock, path)

    def _pack(self, evidence: Evidence) -> bytes:
        """Without what is kept elsewhere: the tool list, and the turn that the raw reply holds too."""
        exchanges = tuple(
            replace(
                exchange, tools=self._catalogue(exchange.tools), reply=replace(exchange.reply, native=None)
            )
            for exchange in evidence.exchanges
        )
        return dumps(replace(evidence, exchanges=exchanges))

    def _sample(self, trial: Trial, evidence: Evidence, data: bytes) -> tuple[str, ZstdCompressor]:
        """The first evidence of each kind is the dictionary that the rest are compressed against.

        It has what they repeat, down to the tool list in the very form that an endpoint echoes it.
        """
        tools = evidence.exchanges[0].tools if evidence.exchanges else ""
        kind = (trial.model, trial.source, trial.stream, tools, len(data).bit_length())
        if kind not in self._samples:
            if len(self._samples) == KEPT_SAMPLES:
                del self._samples[next(iter(self._samples))]
            dictionary = ZstdCompressionDict(data, DICT_TYPE_RAWCONTENT)
            self._samples[kind] = self._share(data), ZstdCompressor(dict_data=dictionary, write_checksum=True)
        return self._samples[kind]

    def _share_catalogue(self, tools: str) -> str:
        return self._share(dumps(self._redactor.text(tools)))

    def _share(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()[:16]
        compressed = ZstdCompressor(write_checksum=True).compress(data)
        with self._db:
            self._db.execute("INSERT OR IGNORE INTO shared VALUES (?, ?)", (digest, compressed))
        return digest


def _release(lock: sqlite3.Connection, path: Path) -> None:
    lock.close()
    with suppress(OSError):
        path.unlink()
