"""Slips that leave a schema valid, but not what its author meant: nothing fits it, or a rule is ignored."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import jsonschema_rs
from jsonschema_rs import canonical

from ..values import Schema, Tool
from ..values.paths import JsonPath
from .check import draft_of
from .formats import format_checks
from .references import Outline, follow_pointer, outline_of
from .tree import CONSTRAINTS, is_closed, types_of

MISTAKES = {
    "misspelt-keyword": "Correct the keyword.",
    "undeclared-required": "Declare the property, or correct its name.",
    "unsatisfiable": "Correct the rules that contradict each other.",
}

# Short keywords are left out, since "note" is no slip for "not".
_CHECKED_KEYWORDS = sorted(CONSTRAINTS - {"if", "then", "else", "not"} | {"description", "default"})
_ONLY_WORDS = ("description", "default")  # a slip in these lets no bad argument through
_ALIKE = 0.8
MOST_OF_A_KIND = 20  # in one tool. Each search for a near name costs time


class Mistake(NamedTuple):
    rule: str
    path: JsonPath
    problem: str
    is_fatal: bool  # the tool cannot be called, or would take arguments that its author meant to refuse


def find_mistakes(tool: Tool) -> list[Mistake]:
    """List the mistakes in a schema that has passed `check_schema`. The likeliest cause comes first."""
    outline = outline_of(tool)
    found: list[Mistake] = []
    for search in (_misspelt_keywords, _undeclared_required, _unsatisfiable):
        found += islice(search(outline), MOST_OF_A_KIND)
    return sorted(found, key=lambda mistake: not mistake.is_fatal)


def _misspelt_keywords(outline: Outline) -> Iterator[Mistake]:
    for node in outline.nodes:
        for key in node:
            meant = _meant_keyword(key)
            if meant and meant not in node and _could_be(meant, key, node):
                problem = f"{key!r} is no keyword, so it is ignored. Did you mean {meant!r}?"
                yield Mistake(
                    "misspelt-keyword", (*outline.path(node), key), problem, meant not in _ONLY_WORDS
                )


@lru_cache(maxsize=1024)
def _meant_keyword(key: str) -> str | None:
    """Find the keyword that a key is one slip away from, or spells in another case."""
    if key in CONSTRAINTS or key in _ONLY_WORDS:
        return None
    letters = _letters(key)
    for keyword in _CHECKED_KEYWORDS:
        if sorted(letters) == sorted(keyword.lower()):
            return keyword
    same_size = [keyword for keyword in _CHECKED_KEYWORDS if abs(len(keyword) - len(key)) <= 1]
    return next(iter(get_close_matches(key, same_size, n=1, cutoff=_ALIKE)), None)


def _could_be(keyword: str, key: str, node: Schema) -> bool:
    """Tell a slip from an author's own word, such as `cost: 2` or `formats: [png]`, by what it holds."""
    if _letters(key) == keyword.lower():
        return True
    if keyword == "const":  # any value will do for it, so the node's type has to tell
        return "type" not in node or jsonschema_rs.is_valid({"type": node["type"]}, node[key])
    return jsonschema_rs.meta.is_valid({keyword: node[key]})


def _letters(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").strip()


def _undeclared_required(outline: Outline) -> Iterator[Mistake]:
    """Find required names that nothing declares. One part of an allOf may require what another declares."""
    holders = [node for node in outline.nodes if "properties" in node and "patternProperties" not in node]
    for node in holders:
        declared, required = node["properties"], node.get("required", ())
        for position, name in enumerate(required):
            if name in declared or (not is_closed(node) and _is_declared_nearby(name, node, outline)):
                continue
            if isinstance(node.get("additionalProperties"), dict):  # a map, which may require any key
                continue
            problem = f"{name!r} is required, but is not one of the properties."
            spare = {_letters(other): other for other in declared if other not in required}
            near = get_close_matches(_letters(name), spare, n=1, cutoff=0.75)
            if near:
                problem += f" Did you mean {spare[near[0]]!r}?"
            is_fatal = bool(near) or node.get("additionalProperties") is False
            yield Mistake(
                "undeclared-required", (*outline.path(node), "required", position), problem, is_fatal
            )


def _is_declared_nearby(name: str, node: Schema, outline: Outline) -> bool:
    """Look through the whole schema, but only for a node that is combined with others."""
    path = outline.path(node)
    is_plain = not path or path[-2:-1] == ("properties",) or path[-1] == "items"
    if is_plain and not node.keys() & {"$ref", "allOf", "anyOf", "oneOf", "if", "dependentSchemas"}:
        return False
    return any(name in other.get("properties", ()) for other in outline.nodes)


def _unsatisfiable(outline: Outline) -> Iterator[Mistake]:
    """Report the innermost subschemas that no value fits, but not one that says so on purpose."""
    if endless := _endless_reference(outline):
        problem = "No arguments can meet this schema: this value must hold another like it, without end."
        yield Mistake("unsatisfiable", endless, problem, is_fatal=True)
    empty = _empty_subschemas(outline)
    is_fatal = () in empty
    outer = {path[:length] for path in empty for length in range(len(path))}
    for path in empty:
        if path not in outer:
            problem = "No value can meet the rules here"
            problem += ", so the tool cannot be called." if is_fatal else ", so it can never be given."
            yield Mistake("unsatisfiable", path, problem, is_fatal)


def _empty_subschemas(outline: Outline) -> list[JsonPath]:
    schema = outline.schema | {"$schema": draft_of(outline.schema)}
    try:
        reasons = canonical.find_unsatisfiable(
            schema, formats=format_checks(), validate_formats=True, offline=True
        )
    except (ValueError, jsonschema_rs.ReferencingError):  # such as a pattern in Python's own dialect
        return []
    found = []
    for pointer in sorted(reasons):
        node, path = follow_pointer(outline.schema, pointer)
        is_on_purpose = not isinstance(node, dict) or node.get("not") in ({}, True)
        if not path or not (is_on_purpose or "$ref" in node or "not" in path):
            found.append(path)
    return found


def _endless_reference(outline: Outline) -> JsonPath | None:
    """Follow what every call must hold, and find a reference that leads back to where it is held."""
    finished: dict[int, bool] = {}

    def visit(node: Schema) -> JsonPath | None:
        finished[id(node)] = False
        inside = list(node.get("allOf", ()))
        if types_of(node) == ["object"]:
            inside += [node.get("properties", {}).get(name) for name in node.get("required", ())]
        if "$ref" in node:
            inside.append(outline.targets[node["$ref"]])
        for child in inside:
            if not isinstance(child, dict) or finished.get(id(child)):
                continue
            found = (*outline.path(node), "$ref") if id(child) in finished else visit(child)
            if found:
                return found
        finished[id(node)] = True
        return None

    return visit(outline.schema) if outline.targets else None
