"""From log files to steps and conversations."""

import sqlite3
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from os import PathLike
from pathlib import Path

from ...dialects.payload import Malformed
from ...values import InputError, Json, LoggedConversation
from ...values.jsontext import dumps
from ..files import FilePath
from .batches import Batches
from .calls import BatchHalf, Place
from .files import SELDOM_LOGS, UNREADABLE, find_files, parse_record, records_in, suffix_of
from .forms import UNKNOWN_FORM, FormReader, form_of, lines, unwrapped
from .held import HeldHistories
from .joining import Joiner
from .left_out import LeftOut, LeftOutTally
from .scratch import Scratch
from .steps import Step, steps_of

LogPaths = FilePath | Iterable[FilePath]

_NO_FORM = 'The line needs a "request" and a "response", or "messages".'


class _UnknownForm(Exception):
    """A file is no log that we read. The message says which ones we do."""


def paths_of(logs: LogPaths) -> list[Path]:
    return [Path(path).expanduser() for path in ([logs] if isinstance(logs, str | PathLike) else logs)]


def read_conversations(logs: LogPaths, left_out: LeftOut | None = None) -> Iterator[LoggedConversation]:
    """Yield the conversations in log files or folders. Equal tool lists are one shared tuple.

    What cannot be read goes to `left_out`, or by default becomes a warning. Logs with no step are an error.
    """
    paths = paths_of(logs)
    with ExitStack() as stack:
        tell = left_out or stack.enter_context(LeftOutTally())
        joiner = Joiner(stack.enter_context(_scratch()))
        for step in _steps(paths, tell):
            if step.partial:
                tell(step.place, "The server held this call's history, and the log does not have it.")
            elif step.reply is None or step.reply.failure is None:
                joiner.add(step)
            elif step.reply.failure == "bad_envelope":
                tell(step.place, f"The reply cannot be read as {step.call.dialect}.")
        found = False
        for conversation in joiner.conversations():
            found = True
            yield conversation
    if not found:
        raise InputError(f"No reply of a model could be read from {', '.join(map(str, paths))}.")


def read_steps(logs: LogPaths, left_out: LeftOut) -> Iterator[Step]:
    """Yield each logged call once, failed ones included. Those of whole conversations come last."""
    seen: set[int] = set()
    with _scratch() as scratch:
        joiner = Joiner(scratch)
        for step in _steps(paths_of(logs), left_out):
            if step.reply is None:
                joiner.add(step)
                continue
            # With no id, a call that was logged twice cannot be told from one that was made twice. An id
            # alone is not enough, since mocks and scrubbed recordings repeat theirs.
            identity = hash((step.reply_id, step.call.id, dumps(step.call.request), step.call.response))
            if not step.reply_id or identity not in seen:
                seen.add(identity)
                yield step
        for conversation in joiner.conversations():
            yield from steps_of(conversation)


@contextmanager
def _scratch() -> Iterator[Scratch]:
    try:
        with closing(Scratch()) as scratch:
            yield scratch
    except sqlite3.OperationalError as error:
        raise InputError(f"Reading logs needs room in the temporary folder (TMPDIR): {error}.") from None


def _steps(paths: list[Path], left_out: LeftOut) -> Iterator[Step]:
    files = find_files(paths)
    with _scratch() as scratch:
        reader = _Reader(scratch, left_out)
        for file, name in files.items():
            try:
                yield from reader.read_file(file, name)
            except _UnknownForm as error:
                if len(files) == 1:
                    raise InputError(f"{file}: {error}") from None
                if file in paths or suffix_of(file) not in SELDOM_LOGS:
                    left_out(str(file), str(error))
            except UnicodeError:
                left_out(str(file), "Reading stopped: it is not UTF-8 or UTF-16 text.")
            except (InputError, *UNREADABLE) as error:
                left_out(str(file), f"Reading stopped: {error}")
        yield from reader.read_batches(files)
        yield from reader.held.remaining()


class _Reader:
    def __init__(self, scratch: Scratch, left_out: LeftOut) -> None:
        self.left_out = left_out
        self.held = HeldHistories(scratch)
        self.batches = Batches(scratch)

    def read_file(self, file: Path, name: str) -> Iterator[Step]:
        """Yield a file's steps. Raises _UnknownForm if none of its records is in a known form."""
        unread: list[tuple[int, str | None]] = []  # held back until a record shows that the file is a log
        is_log = False
        for place, record in _records(file, name):
            if isinstance(record, str):
                unread.append((place.line, record))
            elif form := form_of(record):
                is_log = True
                yield from self._read(place, form.read, record)
            else:
                unread.append((place.line, None))
            if is_log:
                for line, flaw in unread:
                    self.left_out(str(place._replace(line=line)), flaw or _NO_FORM)
                unread.clear()
        if not is_log:
            flaws = [f" Line {line}: {flaw}" for line, flaw in unread[:1] if flaw]
            raise _UnknownForm(UNKNOWN_FORM + "".join(flaws) if file.stat().st_size else "It is empty.")

    def read_batches(self, files: dict[Path, str]) -> Iterator[Step]:
        folders = {file.parent for file in self.batches.files_alone()}
        given = {file.resolve() for file in files}
        for folder in sorted(folders):
            for beside in sorted(folder.iterdir()):
                if suffix_of(beside) == ".jsonl" and beside.is_file() and beside.resolve() not in given:
                    self._add_if_batch(beside)
        for place, pair in self.batches.pairs(set(files), self.left_out):
            yield from self._read(place, lines.read_pair, pair)

    def _add_if_batch(self, file: Path) -> None:
        with suppress(InputError, *UNREADABLE):
            for place, record in _records(file, file.name):
                if isinstance(record, str) or not lines.is_batch_line(record):
                    return
                self.batches.add(place, lines.read_batch_line(record))

    def _read(self, place: Place, read: FormReader, record: Json) -> list[Step]:
        try:
            call = read(record)
            if isinstance(call, BatchHalf):
                self.batches.add(place, call)
            elif call:
                return self.held.read(place, call)
        except Malformed as error:
            self.left_out(str(place), f"The record cannot be read: {error}.")
        except ValueError as error:
            self.left_out(str(place), str(error))
        return []


def _records(file: Path, name: str) -> Iterator[tuple[Place, Json | str]]:
    """Yield each record, or why it could not be parsed."""
    place = Place(file, name, 0)
    for line, text in records_in(file):
        try:
            records: list[Json | str] = list(unwrapped(parse_record(text)))
        except InputError as error:
            records = [sys.intern(str(error))]
        for record in records:
            place = Place(file, name, line, place.part + 1 if line == place.line else 1)
            yield place, record
