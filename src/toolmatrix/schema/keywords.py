"""Rewrites of single keywords. Each edits `site.node` and yields what it found."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from ..values import Level, Schema
from .editing import MARKS, Change, Site
from .patterns import reads_in_python
from .tree import CONSTRAINTS, as_schema, compact, has_type, members, type_of, types_of, walk

Rewrite = Callable[[Site], Iterable[Change]]

_SAYS_NOTHING: dict[str, tuple[Any, ...]] = {
    "additionalProperties": (True, {}),
    "propertyNames": ({"type": "string"}, {}),
    "uniqueItems": (False,),
    "minLength": (0,),
    "minProperties": (0,),
    "default": (None,),
}
_IMPLIED_TYPES = {"items": "array", "properties": "object"}
_HELPS_A_MODEL = ("default", "examples", "example", "deprecated", "contentEncoding", "contentMediaType")


def give_up(site: Site, keyword: str, problem: str) -> Change:
    """Take a keyword out, and keep in words whatever a model could use."""
    is_useful = keyword in CONSTRAINTS or keyword in _HELPS_A_MODEL
    if not is_useful or site.node[keyword] in _SAYS_NOTHING.get(keyword, ()):
        del site.node[keyword]
        return Change("converted", site.at(keyword), problem, "Dropped.")
    site.move(keyword)
    level: Level = "loss" if keyword in CONSTRAINTS else "converted"
    return Change(level, site.at(keyword), problem, "Moved to the description.")


def remove(keywords: Collection[str]) -> Rewrite:
    def rewrite(site: Site) -> Iterator[Change]:
        for keyword in [key for key in site.node if key in keywords]:
            yield give_up(site, keyword, f"{keyword} is refused.")

    return rewrite


def keep_only(keywords: frozenset[str]) -> Rewrite:
    kept = keywords | MARKS

    def rewrite(site: Site) -> Iterator[Change]:
        for keyword in [key for key in site.node if key not in kept]:
            yield give_up(site, keyword, f"{keyword} is refused.")

    return rewrite


def doubt(keywords: Collection[str], verdict: str) -> Rewrite:
    """Make a rule that changes nothing, and only gives advice on some keywords."""

    def rewrite(site: Site) -> Iterator[Change]:
        for keyword, value in site.node.items():
            if keyword in keywords and value not in _SAYS_NOTHING.get(keyword, ()):
                yield Change("advice", site.at(keyword), f"{keyword} {verdict}.")

    return rewrite


def formats(allowed: Collection[str]) -> Rewrite:
    def rewrite(site: Site) -> Iterator[Change]:
        if site.node["format"] not in allowed:
            yield give_up(site, "format", f"The format {compact(site.node['format'])} is refused.")

    return rewrite


def _patterns(feature: str, problem: str) -> Rewrite:
    # Escapes and character classes are stepped over, so that what they hold is not taken for syntax.
    tokens = re.compile(rf"({feature})|\\.|\[(?:\\.|[^\]\\])*+\]")

    def rewrite(site: Site) -> Iterator[Change]:
        if any(token[1] for token in tokens.finditer(site.node["pattern"])):
            yield give_up(site, "pattern", problem)

    return rewrite


lookaround = _patterns(r"\(\?<?[=!]", "Lookaround in a pattern is refused.")
backreference = _patterns(r"\\[1-9bBk]|\(\?P=", r"A backreference or \b in a pattern is refused.")
large_repeat = _patterns(r"\{(?:\d*,)?\d{3,}[,\d]*\}", "A repeat of 100 or more in a pattern is refused.")


def python_patterns(site: Site) -> Iterator[Change]:
    """Give up a pattern that Python cannot read.

    A "not" or an "if" that holds one goes whole, since without the pattern it would turn good values away.
    So does a rule for other keys, which would take in those that a lost pattern declared.
    """
    node = site.node
    lost = []
    if not reads_in_python(node.get("pattern", "")):
        lost.append("pattern")
    for keyword in ("not", "if"):
        inside = [part for _, part in walk(as_schema(node.get(keyword, True)))]
        if any(_loses_key_patterns(part) or not reads_in_python(part.get("pattern", "")) for part in inside):
            lost.append(keyword)
    if _loses_key_patterns(node):
        lost += [keyword for keyword in ("patternProperties", "additionalProperties") if keyword in node]
    if "unevaluatedProperties" in node and any(map(_loses_key_patterns, site.outline.nodes)):
        lost.append("unevaluatedProperties")
    for keyword in lost:
        yield give_up(site, keyword, "A pattern that Python's re cannot compile is refused.")


def _loses_key_patterns(node: Schema) -> bool:
    return not all(map(reads_in_python, node.get("patternProperties", ())))


def min_items(site: Site) -> Iterator[Change]:
    if site.node["minItems"] > 1:
        yield give_up(site, "minItems", "minItems above 1 is refused.")
        site.node["minItems"] = 1


def const_to_enum(site: Site) -> Iterator[Change]:
    site.rename("const", "enum")
    site.node["enum"] = [site.node["enum"]]
    _add_type(site)
    yield Change("converted", site.at("enum"), "const is not supported.", "Sent as an enum of one.")


def scalar_members(site: Site) -> Iterator[Change]:
    if any(isinstance(member, dict | list) for member in members(site.node) or ()):
        yield _give_up_members(site, "An object or array")


def plain_literals(site: Site) -> Iterator[Change]:
    texts = [member for member in members(site.node) or () if isinstance(member, str)]
    if any('"' in text or "\n" in text for text in texts):
        yield _give_up_members(site, "A double quote or a line break")


def _give_up_members(site: Site, what: str) -> Change:
    keyword = "const" if "const" in site.node else "enum"
    _add_type(site)
    return give_up(site, keyword, f"{what} in {keyword} is refused.")


def enum_of_one_type(site: Site) -> Iterator[Change]:
    """Split an enum into one for each of its types, without the members that no type allows."""
    node = site.node
    if "type" not in node:
        return
    fitting = {name: [one for one in node["enum"] if has_type(one, [name])] for name in types_of(node)}
    if isinstance(node["type"], str) and fitting[node["type"]] == node["enum"]:
        return
    branches = [{"type": name, "enum": listed} for name, listed in fitting.items() if listed]
    problem = "An enum is refused unless it has one type, which all its members have."
    if not branches or "anyOf" in node:
        yield give_up(site, "enum", problem)
        return
    del node["type"], node["enum"]
    if len(branches) == 1:
        node |= branches[0]
    else:
        node["anyOf"] = [{"type": "null"} if branch["type"] == "null" else branch for branch in branches]
    yield Change("converted", site.at("enum"), problem, "Sent as an enum for each type.")


def string_or_number_members(site: Site) -> Iterator[Change]:
    if any(type_of(member) not in ("string", "integer", "number") for member in site.node["enum"]):
        yield Change("advice", site.at("enum"), "Only strings and numbers are documented in an enum.")


def string_members(site: Site) -> Iterator[Change]:
    node, problem = site.node, "An enum takes only strings, and no empty one."
    if all(member and isinstance(member, str) for member in node["enum"]):
        return
    _add_type(site)
    others = [member for member in node["enum"] if member is not None]
    if others and all(member and isinstance(member, str) for member in others):
        node["enum"] = others
        yield Change("converted", site.at("enum"), problem, "Its null is sent as nullable.")
    else:
        yield give_up(site, "enum", problem)


def missing_type(site: Site) -> Iterator[Change]:
    if not site.root and _add_type(site):
        yield Change("converted", site.path, "A schema with no type is refused.", "Its type is added.")


def _add_type(site: Site) -> bool:
    """Name the type that the other keywords imply, if they do."""
    node = site.node
    if node.keys() & {"type", "$ref", "anyOf", "allOf"}:
        return False
    types = dict.fromkeys(map(type_of, members(node) or ()))
    if not types:
        types = dict.fromkeys(name for keyword, name in _IMPLIED_TYPES.items() if keyword in node)
    if "number" in types:
        types.pop("integer", None)
    if types:
        node["type"] = next(iter(types)) if len(types) == 1 else list(types)
    return bool(types)


def missing_items(site: Site) -> Iterator[Change]:
    if "array" in types_of(site.node) and "items" not in site.node:
        site.node["items"] = {}
        yield Change(
            "converted", site.path, "An array with no items is refused.", "Its items take any value."
        )


def older_draft(site: Site) -> Iterator[Change]:
    node, action = site.node, "Rewritten for draft 2020-12."
    if isinstance(node.get("items"), list):
        path = site.at("items")
        site.rename("items", "prefixItems")
        if "additionalItems" in node:
            site.rename("additionalItems", "items")
        if not node["prefixItems"]:
            del node["prefixItems"]
        yield Change("converted", path, "A list under items, from an older draft, is refused.", action)
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(exclusive), bool):
            if node.pop(exclusive) and bound in node:
                site.rename(bound, exclusive)
            yield Change("converted", site.at(exclusive), f"A boolean {exclusive} is refused.", action)


def tuple_to_list(site: Site) -> Iterator[Change]:
    node = site.node
    first, rest = node.pop("prefixItems"), node.get("items", {})
    listed = [*first, rest] if rest else first
    kinds = list({compact(kind): as_schema(kind) for kind in listed}.values())
    node["items"] = kinds[0] if len(kinds) == 1 else {"anyOf": kinds}
    if rest is False:
        node["maxItems"] = min(len(first), node.get("maxItems", len(first)))
    site.note("items in order", first)
    action = "Sent as a list of any of its item types, with the order in the description."
    if not rest and node.get("maxItems", len(first) + 1) > len(first):
        action += " Further items of other types cannot be sent."
    yield Change("loss", site.at("prefixItems"), "A tuple is refused.", action)
