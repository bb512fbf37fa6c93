"""jsonschema, set up to be safe: the schema's own draft, formats checked, nothing fetched.

This module takes long to import, so `validators` loads it only when it is needed.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache, partial
from typing import Any

from jsonschema import Draft7Validator, Draft202012Validator, ValidationError, validators
from jsonschema.protocols import Validator
from referencing import Registry

from ..values import Json, Schema, Tool
from ..values.jsontext import canonical
from .check import draft_of, is_guessed_draft_7
from .formats import format_checks
from .patterns import matches, pattern_problem
from .references import outline_of
from .tree import UNIONS

Errors = Iterator[ValidationError]
Targets = dict[str, Schema]  # by a reference's text

_FOR_OTHER_KEYS = frozenset({"additionalProperties", "unevaluatedProperties"})
_HOLD_ALL_TO = Draft202012Validator.VALIDATORS["additionalProperties"]  # when no key is declared


def full_validator(tool: Tool) -> Validator:
    schema, outline = tool.parameters, outline_of(tool)
    kind = _validator_class(draft_of(schema), is_guessed_draft_7(schema))
    # This keyword follows references, so it takes a class for each schema.
    if any("unevaluatedProperties" in node for node in outline.nodes):
        keyword = partial(_unevaluated_properties, outline.targets)
        kind = validators.extend(kind, {"unevaluatedProperties": keyword})  # type: ignore[no-untyped-call]
    # Left in, "$schema" would switch back to the stock class at every reference to the root.
    body = {key: value for key, value in schema.items() if key != "$schema"}
    return kind(body, registry=Registry())


@cache
def _validator_class(draft: str, is_guessed: bool) -> type[Validator]:
    stock = validators.validator_for({"$schema": draft})
    keywords: dict[str, Any] = {
        "additionalProperties": _additional_properties,
        "format": _format,
        "multipleOf": _multiple_of,
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "uniqueItems": _unique_items,
        # These were renamed between drafts. Authors mix the names up, and mean them either way.
        "dependencies": Draft7Validator.VALIDATORS["dependencies"],
        "dependentRequired": Draft202012Validator.VALIDATORS["dependentRequired"],
        "dependentSchemas": Draft202012Validator.VALIDATORS["dependentSchemas"],
    }
    if is_guessed:  # a class made afresh applies the keywords beside a $ref too
        stock = validators.create(stock.META_SCHEMA, stock.VALIDATORS)
    extended: type[Validator] = validators.extend(stock, keywords)  # type: ignore[no-untyped-call]
    return extended


def _format(validator: Validator, name: str, text: Any, schema: Schema) -> Errors:
    check = format_checks().get(name)
    if check and isinstance(text, str) and not check(text):
        yield ValidationError(f"{text!r} is not a {name!r}")


def _multiple_of(validator: Validator, step: float, value: Any, schema: Schema) -> Errors:
    """Divide in decimals, as JSON spells them. In floats, 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value!r} is not a multiple of {step}")


def _pattern(validator: Validator, pattern: str, text: Any, schema: Schema) -> Errors:
    if isinstance(text, str) and (problem := pattern_problem(pattern, text)):
        yield ValidationError(problem)


def _unique_items(validator: Validator, wanted: bool, items: Any, schema: Schema) -> Errors:
    """Compare by hash. The stock keyword compares every pair of objects."""
    if wanted and isinstance(items, list) and len(set(map(canonical, items))) < len(items):
        yield ValidationError(f"{items!r} has non-unique elements")


# The stock keywords on an object's keys hand their patterns to Python's re, which reads another dialect.


def _pattern_properties(validator: Any, patterned: Schema, value: Any, schema: Schema) -> Errors:
    if not isinstance(value, dict):
        return
    for pattern, child in patterned.items():
        for key in value:
            found = matches(pattern, key)
            if found is None:
                yield ValidationError(f"a key takes too long to match against {pattern!r}")
            elif found:
                yield from validator.descend(value[key], child, path=key, schema_path=pattern)


def _additional_properties(validator: Validator, rule: Schema | bool, value: Any, schema: Schema) -> Errors:
    if not isinstance(value, dict):
        return
    others = {key: item for key, item in value.items() if not _declares(schema, key)}
    if others and rule is False and schema.get("patternProperties"):
        patterns = " or ".join(map(repr, schema["patternProperties"]))
        yield ValidationError(f"A key must match {patterns}, unlike {', '.join(map(repr, others))}")
    else:
        yield from _HOLD_ALL_TO(validator, rule, others, {})


def _unevaluated_properties(
    targets: Targets, validator: Validator, rule: Schema | bool, value: Any, schema: Schema
) -> Errors:
    if not isinstance(value, dict):
        return
    parts = list(_parts_in_force(targets, validator, schema, value))
    # Either keyword in a part has dealt with every key that was left.
    if "additionalProperties" in schema or any(part.keys() & _FOR_OTHER_KEYS for part in parts):
        return
    parts.append(schema)
    others = {key: item for key, item in value.items() if not any(_declares(part, key) for part in parts)}
    yield from _HOLD_ALL_TO(validator, rule, others, {})


def _declares(schema: Schema, key: str) -> bool:
    if key in schema.get("properties", ()):
        return True
    return any(matches(pattern, key) for pattern in schema.get("patternProperties", ()))


def _parts_in_force(targets: Targets, validator: Any, schema: Schema, value: Json) -> Iterator[Schema]:
    """Yield, at any depth, the subschemas that describe this same object."""

    def fits(part: Schema | bool) -> bool:
        return next(validator.descend(value, part), None) is None

    parts = [*schema.get("allOf", ()), targets.get(schema.get("$ref", ""))]
    for union in UNIONS:
        parts += [part for part in schema.get(union, ()) if fits(part)]
    for keyword in ("dependencies", "dependentSchemas"):
        parts += [part for key, part in schema.get(keyword, {}).items() if key in value]
    if "if" in schema:
        parts += [schema["if"], schema.get("then")] if fits(schema["if"]) else [schema.get("else")]
    for part in parts:
        if isinstance(part, dict):
            yield part
            yield from _parts_in_force(targets, validator, part, value)
