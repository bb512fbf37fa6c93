"""Validate arguments against the author's schema.

Most arguments are valid, and jsonschema-rs says so in microseconds. The rest go to jsonschema, which has
the last word and explains what is wrong.
"""

from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Any

import jsonschema_rs

from ..values import Schema, Tool
from ..values.caching import tool_cache
from .check import draft_of, is_guessed_draft_7
from .formats import format_checks
from .patterns import pattern_problem
from .references import outline_of
from .tree import UNIONS

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

MOST_ERRORS = 20

# The two libraries may read these differently, so a schema that has one always goes to the full validator.
_NOT_QUICK = frozenset(
    {
        *("dependencies", "dependentRequired", "dependentSchemas", "patternProperties", "multipleOf"),
        *("unevaluatedProperties", "unevaluatedItems"),
    }
)


def argument_errors(tool: Tool, arguments: Any) -> "list[ValidationError]":
    """List the first ways in which the arguments break the tool's schema. Valid ones give an empty list."""
    quick = _quick_validator(tool)
    with suppress(ValueError):  # a value that it cannot take, such as half of a surrogate pair
        if quick and quick.is_valid(arguments):
            return []
    return list(islice(tool_validator(tool).iter_errors(arguments), MOST_ERRORS))


@tool_cache(8192)
def tool_validator(tool: Tool) -> "Validator":
    """Give the full validator. For a part of the schema use `.descend`, which keeps references working."""
    from .full_validator import full_validator

    return full_validator(tool)


@tool_cache(8192)
def _quick_validator(tool: Tool) -> jsonschema_rs.Validator | None:
    try:
        outline = outline_of(tool)
        if any(not _NOT_QUICK.isdisjoint(node) for node in outline.nodes):
            return None
        if outline.targets and is_guessed_draft_7(outline.schema):
            return None
        return jsonschema_rs.validator_for(
            outline.schema | {"$schema": draft_of(outline.schema)},
            formats=format_checks(),
            validate_formats=True,
            keywords={"pattern": _Pattern},
            offline=True,
        )
    except (ValueError, jsonschema_rs.ReferencingError):
        return None


class _Pattern:
    """The keyword `pattern` for jsonschema-rs, with our own reading of it and our limit on time."""

    def __init__(self, schema: Schema, pattern: str, path: Any) -> None:
        self.pattern = pattern

    def validate(self, text: Any) -> None:
        if isinstance(text, str) and (problem := pattern_problem(self.pattern, text)):
            raise ValueError(problem)


@tool_cache(8192)
def declared_names(tool: Tool) -> frozenset[str]:
    """List the arguments that the schema names, at its root or in a part that applies to the root."""
    outline = outline_of(tool)
    nodes = [outline.schema]
    for node in nodes:  # the list grows on the way
        parts = [part for keyword in ("allOf", *UNIONS) for part in node.get(keyword, ())]
        parts += [node.get("then"), node.get("else"), outline.targets.get(node.get("$ref", ""))]
        parts += (node.get("dependencies", {}) | node.get("dependentSchemas", {})).values()
        nodes += [part for part in parts if isinstance(part, dict) and part not in nodes]
    names: set[str] = set()
    for node in nodes:
        names.update(node.get("properties", ()), node.get("required", ()))
    return frozenset(names)
