"""Put the values that a user quoted into the shape that a tool's schema declares."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from .schema_rules import ref_path, types_of
from .values import Json, to_json

_MAX_DEPTH = 12  # of references and filler, which a recursive schema would make endless
_KINDS = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
_BY_FORMAT = {
    "date": "2027-01-15",
    "date-time": "2027-01-15T09:30:00Z",
    "time": "09:30:00Z",
    "duration": "P1D",
    "email": "ada@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
}


def plain(name: str) -> str:
    """What is left of a name whichever way a client makes it legal."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


def fits_pattern(text: str, pattern: str) -> bool:
    with suppress(re.error):
        return bool(re.search(pattern, text))
    return True


def _has_type(value: Any, node: Json) -> bool:
    kind, types = _KINDS.get(type(value), "null"), types_of(node)
    if kind == "null" and node.get("nullable"):
        return True
    whole = kind == "integer" or (kind == "number" and value.is_integer())
    return not types or kind in types or (whole and bool({"integer", "number"} & set(types)))


def _members(node: Json) -> list[Any] | None:
    return [node["const"]] if "const" in node else node.get("enum")


@dataclass(frozen=True, slots=True)
class Fitter:
    """Always follows a client's renaming and JSON-string encoding. Corrects values only when strict."""

    root: Json
    strict: bool

    def fit(self, value: Any, schema: Any) -> Any:
        node = max(self.branches(schema), key=lambda branch: self._suits(value, branch))
        if not _has_type(value, node) and "string" in types_of(node):
            value = to_json(value)
        if self.strict and not (_has_type(value, node) and value in (_members(node) or [value])):
            return self.filler(node)
        if isinstance(value, dict):
            return self._fit_object(value, node)
        if isinstance(value, list):
            listed, rest = node.get("prefixItems", []), node.get("items")
            return [self.fit(item, listed[at] if at < len(listed) else rest) for at, item in enumerate(value)]
        return self._within_bounds(value, node) if self.strict else value

    def branches(self, schema: Any, depth: int = 0) -> list[Json]:
        """The plain schemas that a value may follow, with references and unions opened."""
        if not isinstance(schema, dict) or depth > _MAX_DEPTH:
            return [{}]
        node = dict(schema)
        parts = [self._target(node.pop("$ref"))] if "$ref" in node else []
        groups = [[part] for part in [*parts, *node.pop("allOf", ())]]
        groups += [node.pop(key) for key in ("anyOf", "any_of", "oneOf") if node.get(key)]
        found = [node]
        for group in groups:
            options = [branch for option in group for branch in self.branches(option, depth + 1)]
            found = [_combine(base, option) for base in found for option in options][:64]
        return found

    def _target(self, ref: str) -> Any:
        node: Any = self.root
        with suppress(LookupError, TypeError, ValueError):
            for step in ref_path(ref):
                node = node[int(step) if isinstance(node, list) else step]
            return node
        return {}

    def _suits(self, value: Any, node: Json) -> tuple[bool, bool, int]:
        score = 0
        if isinstance(value, dict):
            fields = node.get("properties", {})
            for key, item in value.items():
                members = _members(fields[key]) if isinstance(fields.get(key), dict) else None
                score += (key in fields) - 9 * (item not in (members or [item]))
            score = 2 * score - len(set(node.get("required", ())) - value.keys())
        typed = _has_type(value, node)
        return typed and value in (_members(node) or [value]), typed or "string" in types_of(node), score

    def _fit_object(self, value: Json, node: Json) -> Json:
        fields, others = node.get("properties", {}), node.get("additionalProperties")
        fitted: Json = {}
        for key, item in value.items():
            name = key if key in fields else _renamed(key, [f for f in fields if f not in value | fitted])
            if name in fields or others is not False or not self.strict:
                fitted[name] = self.fit(item, fields.get(name, others))
        if self.strict:
            for name in node.get("required", ()):
                if name not in fitted:
                    fitted[name] = self._absent(fields.get(name), 0)
        return fitted

    def _absent(self, schema: Any, depth: int) -> Any:
        """Null where the schema allows it, which is how strict mode leaves a value out."""
        nullable = any("null" in types_of(branch) for branch in self.branches(schema))
        return None if nullable else self.filler(schema, depth)

    def _within_bounds(self, value: Any, node: Json) -> Any:
        if isinstance(value, str):
            value = value[: int(node.get("maxLength", len(value)))].ljust(int(node.get("minLength", 0)), "x")
            if not fits_pattern(value, pattern := node.get("pattern", "")):
                hints = re.findall(r"\S*\w", node.get("description", ""))
                return next((hint for hint in hints if fits_pattern(hint, pattern)), value)
        elif isinstance(value, int | float) and not isinstance(value, bool):
            low, high = node.get("exclusiveMinimum", -math.inf), node.get("exclusiveMaximum", math.inf)
            if not low < value < high:
                step = min(1, (high - low) / 2)
                value = low + step if value <= low else high - step
            return min(max(value, node.get("minimum", value)), node.get("maximum", value))
        return value

    def filler(self, schema: Any, depth: int = 0) -> Any:
        """Some value of the declared type, for when the user gave none that will do."""
        node = min(self.branches(schema), key=lambda branch: types_of(branch) == ["null"])
        for stated in (node.get("default"), *(_members(node) or ()), *node.get("examples", ())):
            if stated is not None:
                return stated
        match next((kind for kind in types_of(node) if kind != "null"), "string"):
            case _ if depth > _MAX_DEPTH:
                return None
            case "object":
                fields = node.get("properties", {})
                return {name: self._absent(fields.get(name), depth + 1) for name in node.get("required", ())}
            case "array":
                return [self.filler(node.get("items"), depth + 1)] * int(node.get("minItems", 0))
            case "integer" | "number":
                return self._within_bounds(1, node)
            case "boolean":
                return False
        return self._within_bounds(_BY_FORMAT.get(node.get("format", ""), "example"), node)


def _combine(base: Json, extra: Json) -> Json:
    fields = {**base.get("properties", {}), **extra.get("properties", {})}
    required = [*base.get("required", ()), *extra.get("required", ())]
    return {**base, **extra, "properties": fields, "required": required}


def _renamed(key: str, free: list[str]) -> str:
    """The property that a key became, if some vendor would refuse the key as it is."""
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", key):
        return key

    def likeness(name: str) -> float:
        return SequenceMatcher(None, plain(key), plain(name)).ratio()

    best = max(free, key=likeness, default=key)
    return best if likeness(best) >= 0.5 or not key.isascii() else key
