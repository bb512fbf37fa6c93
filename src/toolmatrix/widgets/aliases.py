"""Add, correct and remove an alias in the config. Every other line stays as it is, comments included."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from textwrap import indent

from ..config import make_model, secrets_of
from ..config.aliases import as_written
from ..config.file import default_file
from ..loading import yamltext
from ..loading.files import Document
from ..loading.writing import write_file
from ..values import InputError, Json

_COMMENT = re.compile(r"(?:^|\s)(#.*\n)")


class AliasFile:
    def __init__(self, config: str | Path | None) -> None:
        self.path = path = Path(config or default_file()).expanduser()
        self._document = Document.read(path) if path.exists() else Document(str(path))
        self._data: Json = self._document.data or {}
        self._models: Json = self._data.get("models") or {}
        text = self._document.text
        self._text = text + "\n" if text and not text.endswith("\n") else text

    def entry(self, alias: str) -> Json:
        """Give the alias's fields as they are written."""
        if alias not in self._models:
            raise InputError(f"{self.path} has no alias {alias!r}.")
        return as_written(self._document, alias)

    def add(self, alias: str, fields: Json) -> None:
        if not alias.strip() or "," in alias or alias.partition("/")[0] == "sim":
            raise InputError("An alias needs a name that has no comma, and is not sim or sim/something.")
        _refuse_secrets(alias, fields, fields)
        if alias in self._models:
            raise InputError(f"{self.path} already has the alias {alias!r}. Edit it, or pick another name.")
        entry = yamltext.dumps({alias: fields})
        self._write(
            self._with_first(entry), self._models | yamltext.loads(entry), f"Add to its models:\n{entry}"
        )

    def correct(self, alias: str, changes: Json) -> None:
        """Set some of the alias's fields. None takes a field out."""
        fields = {name: value for name, value in (self.entry(alias) | changes).items() if value is not None}
        _refuse_secrets(alias, fields, changes)
        entry = yamltext.dumps({alias: fields})
        self._write(
            self._in_place_of(alias, entry), self._models | yamltext.loads(entry), f"Edit {alias} there."
        )

    def remove(self, alias: str) -> None:
        self.entry(alias)
        others = {name: entry for name, entry in self._models.items() if name != alias}
        self._write(self._in_place_of(alias, ""), others, f"Remove {alias} there.")

    def _with_first(self, entry: str) -> str:
        text = self._text
        section = re.search(r"^models: *(?:#.*)?\n(?=(?:[ \t]*(?:#.*)?\n)*( *))", text, re.MULTILINE)
        if not section:
            return f"{text}models:\n{indent(entry, '  ')}"
        return text[: section.end()] + indent(entry, section[1] or "  ") + text[section.end() :]

    def _in_place_of(self, alias: str, entry: str) -> str:
        """The alias's lines are its first and those indented under it. Their comments move above it."""
        lines = self._text.splitlines(keepends=True)
        first = last = (self._document.line_of(("models", alias)) or 1) - 1
        margin = _margin(lines[first])
        for number, line in enumerate(lines[first + 1 :], first + 1):
            if line.strip() and not line.lstrip().startswith("#"):
                if _margin(line) <= margin:
                    break
                last = number
        comments = [found[1] for line in lines[first : last + 1] if (found := _COMMENT.search(line))]
        written = indent("".join([*comments, entry]), " " * margin) if entry else ""
        return "".join([*lines[:first], written, *lines[last + 1 :]])

    def _write(self, text: str, models: Json, by_hand: str) -> None:
        """Write the text only if it reads as the old file with these models."""
        with suppress(InputError):
            if Document(str(self.path), text).data == self._data | {"models": models or None}:
                crlf = bool(self._text) and b"\r\n" in self.path.read_bytes()
                write_file(self.path, text.replace("\n", "\r\n") if crlf else text)
                return
        raise InputError(f"{self.path} is laid out in a way that is safer to edit by hand. {by_hand}")


def holds_secret(alias: str, entry: Json, fields: Json) -> bool:
    """Tell whether these fields hold a secret of the alias that `entry` describes."""
    keyless = replace(make_model(alias, **entry), api_key_env=None)  # a local server's key may be any word
    text = yamltext.dumps(fields)
    return any(secret in text for secret in secrets_of([keyless]))


def _refuse_secrets(alias: str, entry: Json, fields: Json) -> None:
    if holds_secret(alias, entry, fields):
        raise InputError("This alias holds a secret. Name an environment variable in its place.")


def _margin(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
