"""Where two schemas differ in meaning. Inlined references, other spellings and titles are no difference."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ..schema import check_schema
from ..schema.editing import CLASHES, PARTS, Site
from ..schema.keywords import older_draft
from ..schema.references import MAX_LEVELS, Outline
from ..schema.tree import (
    BY_NAME,
    BY_TYPE,
    CONSTRAINTS,
    UNIONS,
    as_schema,
    children,
    compact,
    has_type,
    map_children,
    members,
    type_of,
    types_of,
)
from ..schema.unions import exclusive
from ..values import InputError, Schema, Tool
from ..values.jsontext import canonical, loads_strictly
from ..values.paths import JsonPath, path_text
from ..values.text import shorten

_COMPARED = (CONSTRAINTS | {"description", "default"}) - {"type"}
_NEVER_HARMFUL = ("description", "default", "format")  # when a gateway adds them
_TYPED = set().union(*BY_TYPE.values())
_KEYWORDS = {keyword.lower(): keyword for keyword in CONSTRAINTS}
_SAYS_NOTHING: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(("additionalProperties", "items"), (True, {})),
    **dict.fromkeys(("minLength", "minItems", "minProperties", "uniqueItems"), (0,)),
    **dict.fromkeys(("properties", "required", "description"), ({}, [], "")),
    "propertyNames": ({"type": "string"},),
    "default": (None,),
}


class Difference(NamedTuple):
    path: JsonPath  # ends in the keyword, or in a property's name
    sent: Any  # None if the gateway added it
    arrived: Any  # None if it is gone

    def __str__(self) -> str:
        place = path_text(self.path, root="")
        sent, arrived = (shorten(compact(value), 100) for value in (self.sent, self.arrived))
        if self.arrived is None:
            return f"{place} {sent} was removed"
        return f"{place} {arrived} was added" if self.sent is None else f"{place} {sent} became {arrived}"


def differences(sent: Schema, arrived: Schema) -> list[Difference]:
    if sent == arrived:
        return []
    try:
        respelled = _respelled(arrived)
        check_schema(Tool("", parameters=respelled))
    except (InputError, AttributeError):
        return [Difference(("(an invalid schema)",), sent, arrived)]
    ours, theirs = (Outline({"type": "object"} | schema) for schema in (_respelled(sent), respelled))
    found = _Comparison(ours, theirs).of(ours.schema, theirs.schema, 0)
    return list({difference.path: difference for difference in found}.values())


def _respelled(node: Schema) -> Schema:
    """Google's older field has upper-case types, snake-case keywords, and numbers written as strings."""
    node = {_KEYWORDS.get(key.replace("_", "").lower(), key): value for key, value in node.items()}
    if isinstance(node.get("type"), str):
        node["type"] = node["type"].lower()
    for key in node.keys() & _TYPED:
        if key.startswith(("min", "max")):
            node[key] = _number(node[key])
    if node.get("type") in ("integer", "number") and isinstance(node.get("enum"), list):
        node["enum"] = list(map(_number, node["enum"]))
    return map_children(node, lambda _, child: _respelled(child))


def _number(value: Any) -> Any:
    with suppress(ValueError):
        return loads_strictly(value) if isinstance(value, str) else value
    return value


def _alternatives(outline: Outline, *parts: Schema | bool) -> Iterator[Schema]:
    """The schema as a choice among flat ones, each of one type or of none."""
    site = Site(outline, {PARTS: parts}, ())
    node = site.node
    while "$ref" in node:  # a recursive one, which merging leaves in place
        site.absorb(outline.targets[node.pop("$ref")])
    list(older_draft(site))  # it edits the node as it yields its findings
    if node.pop(CLASHES, None):  # such as a second pattern, which has no place in a flat schema
        node["allOf"] = sorted(site.notes)
    if node.pop("nullable", False):
        yield {"type": "null"}
    if union := next((keyword for keyword in UNIONS if keyword in node), None):
        branches, rest = node.pop(union), {key: node[key] for key in node if key != "allOf"}
        overlap = union == "oneOf" and not exclusive([site.resolved(branch) for branch in branches])
        for branch in branches:
            for each in _alternatives(outline, rest, branch):
                yield each | {"oneOf": "exactly one"} if overlap and each["type"] != "null" else each
        return
    listed = members(node)
    for name in _types_allowed(node, listed):
        yield _of_type(node, name, listed)


def _types_allowed(node: Schema, listed: list[Any] | None) -> list[str]:
    """Give the declared types, or else those that the members or keywords imply. "" stands for any."""
    if declared := types_of(node):
        return list(declared)
    if listed:
        return list(dict.fromkeys(map(type_of, listed)))
    if "properties" in node:
        return ["object"]
    return ["array"] if "items" in node else [""]


def _of_type(node: Schema, name: str, listed: list[Any] | None) -> Schema:
    if name == "null":
        return {"type": name}
    foreign = _TYPED - BY_TYPE.get("number" if name == "integer" else name, set()) if name else set()
    kept = {key: node[key] for key in node if key in _COMPARED and key not in foreign and key != "const"}
    if listed is not None:
        kept["enum"] = [member for member in listed if has_type(member, [name])]
    return {"type": name} | {k: v for k, v in kept.items() if v not in _SAYS_NOTHING.get(k, ())}


class _Comparison:
    def __init__(self, ours: Outline, theirs: Outline) -> None:
        self._ours, self._theirs = ours, theirs
        self._known: dict[str, list[Difference]] = {}

    def of(self, sent: Schema, arrived: Schema, level: int) -> list[Difference]:
        """A pair that is met again inside itself counts as equal there, which ends a recursion."""
        key = compact([sent, arrived])
        if key not in self._known:
            self._known[key] = []
            if level <= MAX_LEVELS and (sent != arrived or "$ref" in key):
                self._known[key] = list(self._unions(sent, arrived, level))
        return self._known[key]

    def _unions(self, sent: Schema, arrived: Schema, level: int) -> Iterator[Difference]:
        ours, theirs = list(_alternatives(self._ours, sent)), list(_alternatives(self._theirs, arrived))
        if {each["type"] for each in ours} != {each["type"] for each in theirs}:
            keyword = next((key for key in (*UNIONS, "$ref", "allOf", "enum") if key in sent), "type")
            if keyword == "enum" and "type" in sent:
                keyword = "type"
            yield Difference((keyword,), sent.get(keyword), arrived.get(keyword, arrived.get("type")))
        identical = {text for text in map(canonical, theirs) if "$ref" not in text}
        for one in (one for one in ours if canonical(one) not in identical):
            matches = (
                list(self._flat(one, other, level)) for other in theirs if other["type"] == one["type"]
            )
            yield from min(matches, key=len, default=[])

    def _flat(self, sent: Schema, arrived: Schema, level: int) -> Iterator[Difference]:
        for keyword in sent | arrived:
            ours, theirs = sent.get(keyword), arrived.get(keyword)
            if ours is None and keyword in _NEVER_HARMFUL:
                continue
            if ours and theirs and any(children({keyword: ours})) and type(ours) is type(theirs):
                yield from self._inside(_slots(keyword, ours), _slots(keyword, theirs), level)
            elif not _same(keyword, ours, theirs):
                yield Difference((keyword,), ours, theirs)

    def _inside(
        self, sent: dict[JsonPath, Any], arrived: dict[JsonPath, Any], level: int
    ) -> Iterator[Difference]:
        for steps in sent | arrived:
            ours, theirs = sent.get(steps), arrived.get(steps)
            if isinstance(ours, dict | bool) and isinstance(theirs, dict | bool):
                found = self.of(as_schema(ours), as_schema(theirs), level + 1)
                yield from (each._replace(path=steps + each.path) for each in found)
            elif ours != theirs:
                yield Difference(steps, ours, theirs)


def _slots(keyword: str, value: Any) -> dict[JsonPath, Any]:
    if isinstance(value, list):
        return {(keyword, place): child for place, child in enumerate(value)}
    return {(keyword, name): value[name] for name in value} if keyword in BY_NAME else {(keyword,): value}


def _same(keyword: str, ours: Any, theirs: Any) -> bool:
    if ours is None or theirs is None:
        return False
    if keyword in ("enum", "required"):
        return set(map(canonical, ours)) == set(map(canonical, theirs))
    return ours in theirs if keyword == "description" else canonical(ours) == canonical(theirs)
