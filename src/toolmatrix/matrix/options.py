"""How a run option is declared, and how the text of a flag or a papermill parameter becomes its value."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ..values import InputError, distinct
from ..values.spelling import did_you_mean

Kind = Literal["list", "path", "name", "choice", "count", "switch"]


@dataclass(frozen=True, slots=True)
class Option:
    kind: Kind
    help: str
    metavar: str = ""
    choices: tuple[str, ...] = ()
    unlimited: str = ""  # the word that a count takes for no limit
    flags: tuple[str, ...] = ()  # where they are not simply the field's name
    changes_trials: bool = True  # False if a run can be resumed with another value

    def tidy(self, name: str, value: Any) -> Any:
        match self.kind:
            case "list":
                items = listed(value)
                if not self.choices:
                    return items
                chosen = (_one_of(name.removesuffix("s"), each, self.choices) for each in items)
                return distinct(chosen)
            case "choice":
                if isinstance(value, bool):  # as YAML reads on and off
                    value = "on" if value else "off"
                return _one_of(name, value, self.choices)
            case "count":
                return self._count(name, value)
            case "switch":
                return switch(name, value)
        return value or None

    def _count(self, name: str, value: Any) -> int | str | None:
        if value is None or (self.unlimited and str(value).lower() == self.unlimited):
            return self.unlimited or None
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = 0.0
        if isinstance(value, bool) or number < 1 or not number.is_integer():
            other = f", or {self.unlimited}" if self.unlimited else ""
            raise InputError(f"{name} must be a whole number from 1{other}, not {value!r}.")
        return int(number)


def option(default: Any, kind: Kind, help: str, metavar: str = "", **more: Any) -> Any:
    """Declare a field of `Plan`."""
    return field(default=default, metadata={"option": Option(kind, help, metavar, **more)})


def switch(name: str, value: Any) -> bool:
    """Read yes or no. papermill hands over `-p gate false` as text, which Python would take for true."""
    on, off = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
    return _one_of(name, str(value).lower(), on + off) in on


def listed(value: Any) -> tuple[Any, ...]:
    """Read a list, which may be typed as "a,b"."""
    if value is None:
        return ()
    items = value if isinstance(value, list | tuple) else [value]
    return tuple(part for item in items for part in _parts(item))


def _parts(item: Any) -> list[Any]:
    if not isinstance(item, str) or item.startswith("mcp:") or os.path.exists(item):  # noqa: PTH110 (never raises)
        return [item]
    return [part.strip() for part in item.split(",") if part.strip()]


def _one_of(name: str, value: Any, choices: Sequence[str]) -> str:
    if value not in choices:
        hint = did_you_mean(str(value), choices)
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.{hint}")
    return str(value)
