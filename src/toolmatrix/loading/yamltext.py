"""YAML that yields plain JSON data: `no`, `2027-01-02`, `007` and `12:30` stay the text that was typed."""

import json
import math
import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from ..values.jsontext import MAX_DEPTH, nested_deeper

MAX_ALIASED = 2_000_000  # characters that aliases may add to a file

_TAG = "tag:yaml.org,2002:"
_NUMBER_SIGN = re.compile(r" #[A-Z-]*\d")
_HASHTAG = re.compile(r" #\w")
_SPEECH = ("prompt", "system", "content", "says")  # keys whose text may well name a #channel
# YAML 1.2's, except that a leading zero or plus sign makes text: those are postcodes and phone numbers.
_PLAIN_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9][0-9]*)",
    "float": r"-?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class RepeatedKey(yaml.MarkedYAMLError):
    """A mapping gives one key twice."""


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers = {}  # noqa: RUF012
    yaml_constructors = {}  # noqa: RUF012
    text_kinds: tuple[str, ...] = ("str", "merge")

    def construct(self, node: yaml.Node) -> Any:
        kind = node.tag.removeprefix(_TAG)
        if isinstance(node, yaml.MappingNode) and kind == "map":
            self.flatten_mapping(node)
            return {key.value: self.construct_object(value) for key, value in node.value}
        if isinstance(node, yaml.SequenceNode) and kind == "seq":
            return self.construct_sequence(node)
        if isinstance(node, yaml.ScalarNode):
            if kind in self.text_kinds:
                return node.value
            if kind in _PLAIN_SCALARS and re.fullmatch(_PLAIN_SCALARS[kind], node.value):
                return _scalar(kind, node.value)
        raise _refusal(f"the tag {node.tag!r} is not supported here", node)


class _TextLoader(_Loader):
    text_kinds = (*_Loader.text_kinds, "bool", "int", "float", "null")


class _Dumper(yaml.SafeDumper):
    """Quotes whatever either we or a YAML 1.1 reader would take for something other than text."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # YAML 1.1 takes these characters for line ends. Only double quotes can escape them.
        style = '"' if re.search("[\x85\u2028\u2029]", text) else None
        return self.represent_scalar(_TAG + "str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)
_Loader.add_constructor(None, _Loader.construct)
for _kind, _pattern in _PLAIN_SCALARS.items():
    for _class in (_Loader, _Dumper):
        _class.add_implicit_resolver(_TAG + _kind, re.compile(rf"(?:{_pattern})\Z"), None)


def loads(text: str, *, as_typed: bool = False) -> Any:
    """Parse YAML, or raise yaml.YAMLError. Several documents come back as a list.

    With `as_typed`, a number, a boolean or a null stays the text that spells it.
    """
    loader = _TextLoader if as_typed else _Loader
    documents = [loader("").construct_document(root) for root in _compose(text)]
    if any(nested_deeper(document, MAX_DEPTH) for document in documents):
        raise RecursionError
    return documents if len(documents) > 1 else next(iter(documents), None)


def dumps(value: Any) -> str:
    plain = json.loads(json.dumps(value))
    return yaml.dump(plain, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


def line_of(text: str, location: tuple[str | int, ...]) -> int | None:
    """Find the line of the deepest part of `location` that is written in the text."""
    try:
        roots = _compose(text)
    except (yaml.YAMLError, ValueError):  # a few JSON texts are not YAML
        return None
    if not roots:
        return None
    node = named = roots[0] if len(roots) == 1 else yaml.SequenceNode("", roots, roots[0].start_mark)
    for step in location:
        if isinstance(node, yaml.MappingNode):
            children = {key.value: (key, value) for key, value in node.value}
        elif isinstance(node, yaml.SequenceNode):
            children = {index: (item, item) for index, item in enumerate(node.value)}
        else:
            break
        if step not in children:
            break
        named, node = children[step]
    return int(named.start_mark.line) + 1


def line_of_repeated_key(text: str) -> int | None:
    """Find the first key that is given twice. It serves for JSON too, whose parser does not say where."""
    try:
        _scan(text)
    except RepeatedKey as error:
        return error.problem_mark.line + 1 if error.problem_mark else None
    except (yaml.YAMLError, ValueError):
        return None
    return None


def _scalar(kind: str, text: str) -> Any:
    if kind == "float":
        return float(text) if math.isfinite(float(text)) else text  # such as the hash 1234e567
    return None if kind == "null" else json.loads(text.lower())


def _compose(text: str) -> list[yaml.Node]:
    _scan(text)
    return [root for root in yaml.compose_all(text, _Loader) if root.value != ""]


@dataclass
class _Open:
    """A mapping or a list whose end has not been read yet."""

    start: yaml.CollectionStartEvent
    size_before: int
    children: int = 0
    keys: set[str] = field(default_factory=set)
    last_key: str = ""

    def add(self, child: yaml.Event) -> None:
        self.children += 1
        if isinstance(self.start, yaml.MappingStartEvent) and self.children % 2:
            if not isinstance(child, yaml.ScalarEvent):
                raise _refusal("a key must be text; put quotes around a value that starts with {{", child)
            if child.value in self.keys:
                raise _refusal(f"the key {child.value!r} is repeated", child, RepeatedKey)
            self.keys.add(child.value)
            self.last_key = child.value


def _scan(text: str) -> None:
    """Refuse repeated keys, deep nesting and exploding aliases before anything is built."""
    stack: list[_Open] = []
    sizes: dict[str | None, int] = {}
    written = aliased = 0
    lines = text.split("\n")
    for event in yaml.parse(text, _Loader):
        if stack and isinstance(event, yaml.NodeEvent):
            stack[-1].add(event)
        if isinstance(event, yaml.ScalarEvent):
            _refuse_cut_sentence(event, lines, stack[-1].last_key if stack else "")
            sizes[event.anchor] = len(event.value) + 1
            written += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append(_Open(event, written + aliased))
            written += 1
            if len(stack) > MAX_DEPTH:
                raise _refusal(f"nested more than {MAX_DEPTH} levels deep", event)
        elif isinstance(event, yaml.CollectionEndEvent):
            closed = stack.pop()
            sizes[closed.start.anchor] = written + aliased - closed.size_before
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in sizes:
                raise _refusal(f"*{event.anchor} does not refer to a finished &{event.anchor}", event)
            aliased += sizes[event.anchor]
            if aliased > MAX_ALIASED:
                raise _refusal(f"aliases expand to more than {MAX_ALIASED:,} characters", event)


def _refuse_cut_sentence(scalar: Any, lines: list[str], key: str) -> None:
    """Refuse `Refund order #123`, whose number YAML would drop as a comment."""
    end = scalar.end_mark
    if scalar.style or " " not in scalar.value or end.line >= len(lines):
        return
    sign = _HASHTAG if key in _SPEECH else _NUMBER_SIGN
    if sign.match(lines[end.line], end.column):
        problem = (
            "the text from # on would be lost as a comment. Put quotes around it all, or a space after #"
        )
        raise _refusal(problem, scalar)


def _refusal(
    problem: str, place: Any, kind: type[yaml.MarkedYAMLError] = yaml.MarkedYAMLError
) -> yaml.MarkedYAMLError:
    return kind(problem=problem, problem_mark=place.start_mark)
