"""JSON, JSON Lines and YAML files as plain data, and errors that point at a line in them.

YAML and pydantic are imported where they are used, so that a program with JSON tools starts without them.
"""

import io
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import getitem
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar

from ..values import InputError
from ..values.jsontext import MAX_DEPTH, loads_strictly
from ..values.paths import path_text

T = TypeVar("T")
Location = tuple[str | int, ...]
FilePath = str | PathLike[str]

MAX_FILE_BYTES = 32_000_000
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".jsonc")
YAML_SUFFIXES = (".yaml", ".yml")

# Strings are matched too, so that the // of a URL is not taken for a comment.
_STRING = r'("(?:[^"\\\n]++|\\.)*+"?)'
_STRING_OR_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*+[\]}])", re.DOTALL)

# Common slips, which the parsers' own messages do not name.
_PASTING_SLIPS = {
    "^```": "Remove the ``` lines around the text.",
    "(^ *|:)\u00a0": "Replace the no-break spaces, which come from copying a web page.",
}
_JSON_SLIPS = _PASTING_SLIPS | {r",\s*[\]}]": "A comma may not come before a closing bracket."}
_YAML_SLIPS = _PASTING_SLIPS | {"^ *\t": "Indent with spaces, not tabs."}


@dataclass(frozen=True)
class Document:
    """A file's name and text. Data that came from Python has no text, and so no line numbers."""

    name: str = ""
    text: str = ""
    encoding: str = "utf-8"

    @classmethod
    def read(cls, path: FilePath) -> Self:
        try:
            file = Path(path).expanduser()
            if file.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"{path}: the file is larger than {MAX_FILE_BYTES // 10**6} MB.")
            return cls.decode(str(path), file.read_bytes())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from None

    @classmethod
    def decode(cls, name: str, content: bytes) -> Self:
        """Decode bytes as `json.loads` does. YAML allows the same encodings: UTF-8, UTF-16 and UTF-32."""
        encoding = json.detect_encoding(content)
        try:
            return cls(name, io.TextIOWrapper(io.BytesIO(content), encoding).read(), encoding)
        except UnicodeError:
            raise InputError(f"{name}: the file is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None

    @cached_property
    def data(self) -> Any:
        if len(self.text) > MAX_FILE_BYTES:
            raise self.error(f"the text is larger than {MAX_FILE_BYTES // 10**6} MB.")
        if self._json is None:
            return self._parse_yaml()
        values = [self._parse_json(text, line) for line, text in self._json]
        return values if len(values) > 1 else next(iter(values), None)

    @property
    def is_yaml(self) -> bool:
        return bool(self.text) and self._json is None

    def as_typed(self, value: Any, at: Location) -> Any:
        """Give a number or a boolean that lies at `at` as it is spelled there: 1.10 is not "1.1"."""
        if isinstance(value, int | float):
            return self.spelling(at) or value
        return value

    def spelling(self, at: Location) -> Any:
        """Give the text of the scalar that lies at `at`, if there is one."""
        if self.text:
            with suppress(LookupError, TypeError):  # the file was edited after the value was read
                return reduce(getitem, at, self._typed_data)
        return None

    def with_text(self, kind: type[Any], data: T, at: Location = ()) -> T:
        """Copy `data`, with each number or boolean as it was typed wherever `kind` needs text."""
        from .field_errors import needing_text

        if not self.text:  # data from Python has no spelling
            return data
        for location, value in needing_text(kind, data):
            data = _replaced(data, location, self.as_typed(value, at + location))
        return data

    def line_of(self, location: Location) -> int | None:
        from . import yamltext

        if self._json and len(self._json) > 1:
            return self._json[location[0]][0] if location and isinstance(location[0], int) else None
        return yamltext.line_of(self._json[0][1] if self._json else self.text, location)

    def error(self, message: str, at: Location | None = None) -> InputError:
        return self._error_on(None if at is None else self.line_of(at), message)

    def check(self, kind: type[T], data: Any, at: Location = (), subject: str = "") -> T:
        """Validate `data`, found at `at`, as a `kind`. An error names `subject`, or the way to the key."""
        from .field_errors import Misfit, fit

        try:
            return fit(kind, self.with_text(kind, data, at))
        except Misfit as misfit:
            path = path_text(misfit.location if subject else at + misfit.location, root="")
            message = ": ".join(part for part in (subject, path, misfit.problem) if part)
            raise self.error(message, at + misfit.location) from None

    @cached_property
    def _typed_data(self) -> Any:
        """The same as `data`, but with no number or boolean converted. JSON's booleans are never text."""
        if self._json is None:
            from . import yamltext

            return yamltext.loads(self.text, as_typed=True)
        values = [json.loads(text, parse_int=str, parse_float=str) for _, text in self._json]
        return values if len(values) > 1 else next(iter(values), None)

    @cached_property
    def _json(self) -> list[tuple[int, str]] | None:
        """The text of each JSON value with its first line, or None for YAML. Comments are blanked."""
        suffix = Path(self.name).suffix.lower()
        looks_like_json = re.match(r'\s*(/[/*]|(\[\s*)?\{\s*")', self.text)
        if suffix not in JSON_SUFFIXES and (suffix in YAML_SUFFIXES or not looks_like_json):
            return None
        text = _STRING_OR_COMMENT.sub(_blank_unless_string, self.text)
        if suffix == ".jsonc":
            text = _STRING_OR_TRAILING_COMMA.sub(_blank_unless_string, text)
        lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        one_per_line = re.match(r"\s*+\{.*\}[^\S\n]*+\n\s*+\{", text)
        return lines if one_per_line or not lines else [(1, text)]

    def _parse_json(self, text: str, line: int) -> Any:
        try:
            return loads_strictly(text)
        except json.JSONDecodeError as error:
            problem = f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
            raise self._error_on(
                line + error.lineno - 1, problem + _likely_cause(text, _JSON_SLIPS)
            ) from None
        except ValueError as error:
            from . import yamltext

            where = yamltext.line_of_repeated_key(text) if "\n" in text else line
            raise self._error_on(where, f"{error}.") from None

    def _parse_yaml(self) -> Any:
        import yaml

        from . import yamltext

        try:
            return yamltext.loads(self.text)
        except yaml.MarkedYAMLError as error:  # its own text quotes the line, which may hold a key
            problem = ", ".join(part for part in (error.context, error.problem) if part)
            line = error.problem_mark.line + 1 if error.problem_mark else None
            raise self._error_on(
                line, f"not valid YAML: {problem}.{_likely_cause(self.text, _YAML_SLIPS)}"
            ) from None
        except RecursionError:
            raise self.error(f"nested more than {MAX_DEPTH} levels deep.") from None
        except (yaml.YAMLError, ValueError) as error:
            raise self.error(f"not valid YAML: {str(error).splitlines()[0]}.") from None

    def _error_on(self, line: int | None, message: str) -> InputError:
        place = f"{self.name}, line {line}" if line else self.name
        return InputError(f"{place}: {message}" if place else message)


def _replaced(data: Any, location: Location, value: Any) -> Any:
    """Copy what lies on the way, since a YAML alias may share it with a place that wants the number."""
    if not location:
        return value
    copy = data.copy()
    copy[location[0]] = _replaced(data[location[0]], location[1:], value)
    return copy


def _blank_unless_string(found: re.Match[str]) -> str:
    """Line ends are kept, so that errors still name the right line."""
    return found[1] or " " + "\n" * found[0].count("\n")


def _likely_cause(text: str, slips: dict[str, str]) -> str:
    for slip, fix in slips.items():
        if re.search(slip, text, re.MULTILINE):
            return f" {fix}"
    return ""


def line_of(path: FilePath | None, location: Location) -> int | None:
    return _document(path).line_of(location)


def check(kind: type[T], data: Any, path: FilePath | None = None, at: Location = ()) -> T:
    """Validate with pydantic, allowing no unknown key. `data` was found at `at` in the file `path`."""
    return _document(path).check(kind, data, at)


def _document(path: FilePath | None) -> Document:
    return Document.read(path) if path and Path(path).is_file() else Document(str(path or ""))


def shipped(name: str) -> Path:
    """Find a file that comes with toolmatrix: inside the installed package, or at the root of a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / name if (package / name).exists() else package.parents[1] / name
