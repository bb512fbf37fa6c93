"""Reading a store. Each call opens the file and closes it again, so a notebook never holds up a run."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import MISSING, fields
from pathlib import Path

import orjson
from zstandard import DICT_TYPE_RAWCONTENT, ZstdCompressionDict, ZstdDecompressor, decompress

from ..values import Evidence, InputError, Json, Run, Trial
from .database import FILE_NAME, open_to_read
from .records import revive

BATCH = 2000  # rows; parsed JSON is many times the size of the frame that it becomes

_TRIAL_FIELDS = {field.name for field in fields(Trial)}
_DEFAULTS = json.loads(
    json.dumps({field.name: field.default for field in fields(Trial) if field.default is not MISSING})
)


class Reader:
    def __init__(self, folder: str | Path) -> None:
        path = Path(folder).expanduser()
        self.path = path if path.name == FILE_NAME else path / FILE_NAME

    def runs(self) -> list[Run]:
        """Oldest first."""
        with open_to_read(self.path) as db:
            rows = db.execute("SELECT id, run FROM runs ORDER BY id")
            return [revive(Run, json.loads(run) | {"id": number}) for number, run in rows]

    def run(self, number: int | None = None) -> Run:
        """The run with that id. None and -1 are the latest, and -2 is the one before it."""
        runs = self.runs()
        if not runs:
            raise InputError(f"{self.path} holds no run yet.")
        for back, run in enumerate(reversed(runs), 1):
            if number in (None, run.id, -back):
                return run
        raise InputError(f"{self.path} has no run {number}. Its runs are numbered 1 to {runs[-1].id}.")

    def trials(self, run_id: int) -> Iterator[list[Json]]:
        """A run's trials in the order stored, in batches. Each has every field of Trial, and "id"."""
        batch = self._batch(run_id, after=0)
        while batch:
            last = batch[-1]["id"]
            yield batch  # with the file closed, as it may go to a pager that nobody turns
            batch = self._batch(run_id, after=last)

    def _batch(self, run_id: int, after: int) -> list[Json]:
        # The plus sign keeps SQLite off the index, whose order would then need sorting.
        query = "SELECT id, trial FROM trials WHERE +run = ? AND id > ? ORDER BY id LIMIT ?"
        with open_to_read(self.path) as db:
            return [_trial(number, text) for number, text in db.execute(query, (run_id, after, BATCH))]

    def evidence(self, trial_id: int) -> Evidence:
        with open_to_read(self.path) as db:
            row = db.execute("SELECT sample, data FROM evidence WHERE trial = ?", (int(trial_id),)).fetchone()
            if not row:
                raise InputError(f"{self.path} has no trial with the id {trial_id}.")
            sample = ZstdCompressionDict(_shared(db, row[0]), DICT_TYPE_RAWCONTENT)
            data = json.loads(ZstdDecompressor(sample).decompress(row[1]))
            for exchange in data["exchanges"]:
                exchange["tools"] = json.loads(_shared(db, exchange["tools"]))
            evidence: Evidence = revive(Evidence, data)
            return evidence


def _shared(db: sqlite3.Connection, digest: str) -> bytes:
    return decompress(db.execute("SELECT data FROM shared WHERE digest = ?", (digest,)).fetchone()[0])


def _trial(number: int, text: str) -> Json:
    try:
        trial: Json = orjson.loads(text)
    except orjson.JSONDecodeError:
        # No table or file can hold a lone surrogate, so it is shown as its escape. NaN becomes null.
        loose = json.loads(text, parse_constant=lambda _: None)
        trial = {
            name: value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
            for name, value in loose.items()
        }
    if not trial.keys() >= _TRIAL_FIELDS:
        known = _DEFAULTS | trial
        trial = {name: known[name] for name in _TRIAL_FIELDS}
    trial["id"] = number
    return trial
