"""The table of rules. They apply in this order, and the docs are drawn from it.

A profile is a family of targets in one mode. A rule that no source confirms gives advice, and is
applied only to a schema that has to change anyway.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from . import gemini_subset as subset
from . import keywords, sources, strict, unions
from .editing import CLASHES, Change
from .names import Alphabet
from .tree import CONSTRAINTS, DEFINITIONS

Profile = str

OPENAI, OPENAI_STRICT = "openai-chat", "openai strict"
RESPONSES = "openai-responses"
CLAUDE, CLAUDE_STRICT = "anthropic", "anthropic strict"
GEMINI, SUBSET = "gemini", "gemini-parameters"


@dataclass(frozen=True)
class Rule:
    name: str
    sources: dict[Profile, str]  # the profiles that it applies to, each with the address of its source
    on: Collection[str]  # it looks at subschemas with one of these keywords; at all of them when empty
    rewrite: Callable[..., Iterable[Change]]
    confirmed: bool = True
    root_only: bool = False
    when: Literal["before", "after"] = "before"  # the subschema's children are converted

    @property
    def fix(self) -> str:
        return FIXES[self.name]


def _openai(address: str) -> dict[Profile, str]:
    return {OPENAI: address, RESPONSES: address, OPENAI_STRICT: address}


def _claude(address: str) -> dict[Profile, str]:
    return {CLAUDE: address, CLAUDE_STRICT: address}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_OPENAI_STRICT = {OPENAI_STRICT: sources.OPENAI_GUIDE}
_CLAUDE_STRICT = {CLAUDE_STRICT: sources.CLAUDE_GUIDE}
_STRICT = _OPENAI_STRICT | _CLAUDE_STRICT
_GEMINI = {GEMINI: sources.GEMINI_SDK}
_SUBSET = {SUBSET: sources.GEMINI_PROTO}
_SUBSET_CODE = {SUBSET: sources.GEMINI_IN_LITELLM}
_OPENAI_ROOT = {OPENAI: sources.OPENAI_CHAT_IN_LITELLM} | _OPENAI_STRICT
_ROOTS = _OPENAI_ROOT | _claude(sources.REPORT_ROOT_UNION)
_ROOT_TYPE = _openai(sources.REPORT_ROOT_TYPE) | _claude(sources.CLAUDE_SDK) | _GEMINI | _SUBSET
_OLDER_MODELS = {RESPONSES: sources.OPENAI_RESPONSES_IN_LITELLM}
_ITEMS_REPORT = _openai(sources.REPORT_ARRAY_ITEMS) | {SUBSET: sources.REPORT_ARRAY_ITEMS}
_NAME_REPORT = _claude(sources.REPORT_PROPERTY_NAME)
_ENUM_TYPE_REPORT = {CLAUDE_STRICT: sources.REPORT_ENUM_TYPE}

_COMBINERS = _words("allOf anyOf oneOf")
_ROOT_VALUES = _words("enum const not")
_FORMATS = _words("date-time time date duration email hostname ipv4 ipv6 uuid")
_CONDITIONS = _words("if then else dependentRequired dependentSchemas dependencies")
_CONTAINS = _words("uniqueItems contains minContains maxContains")
_KEYS = _words("minProperties maxProperties patternProperties propertyNames")
_EXCLUSIVE = _words("exclusiveMinimum exclusiveMaximum multipleOf")
_LENGTHS = _words("minLength maxLength")
_STRICT_CORE = _words("type properties required additionalProperties items enum const anyOf $ref")
_STRICT_CORE |= {"description", "title", "pattern", "format", "minItems", *DEFINITIONS}
_OPENAI_TAKES = _STRICT_CORE | _EXCLUSIVE | _LENGTHS | {"minimum", "maximum", "maxItems"}
_OPENAI_REFUSES = _CONDITIONS | _CONTAINS | _KEYS | {"not"}
_CLAUDE_TAKES = _STRICT_CORE | {"allOf", "default"}
_CLAUDE_REFUSES = _CONTAINS | _EXCLUSIVE | _LENGTHS | {"minimum", "maximum", "maxItems", "not"}
_STANDARD = CONSTRAINTS | _CLAUDE_TAKES | _words(
    "$schema $id $anchor $comment examples deprecated readOnly writeOnly contentEncoding contentMediaType"
)  # fmt: skip
_GEMINI_IGNORES = _LENGTHS | _CONTAINS | {"minProperties", "maxProperties"}
_GEMINI_OMITS = _CONDITIONS | _EXCLUSIVE | _words("allOf not pattern patternProperties propertyNames")
_SUBSET_TAKES = _LENGTHS | _words(
    "type format title description nullable enum items minItems maxItems properties required "
    "minProperties maxProperties minimum maximum pattern example anyOf propertyOrdering default"
)
_SUBSET_FORMATS = _words("enum date-time int32 int64 float double")
_CLAUDE_NAMES, _SUBSET_NAMES = Alphabet(".-", 64), Alphabet("", 64, letter_first=True)

_NOT_ON_OLDER_MODELS = "at the root is taken from GPT-5 on, and refused by GPT-4 and the o-series"
_DESCRIBE = "Say it in the description, and validate the arguments yourself."
FIXES = {
    "all-of": "Write one merged schema.",
    "any-value": "Give it a type.",
    "array-items": "Give the items a type.",
    "boolean-schema": "Give it a type, or leave it out.",
    "const": "Use an enum of one.",
    "definitions": "Keep all the definitions under $defs.",
    "empty-object": "Declare its properties, or take a list of key and value pairs.",
    "enum-literals": "Use short codes as the values, and explain them in the description.",
    "enum-members": "Use an enum of strings.",
    "enum-type": "Give the enum one type, and put null in another branch of an anyOf.",
    "format": _DESCRIBE,
    "ignored-keyword": _DESCRIBE,
    "keyword": "Leave it out. If it is a constraint, describe it and validate the arguments yourself.",
    "merge": "Write one merged schema.",
    "missing-type": "Add the type.",
    "mixed-union": "Make each branch a whole schema.",
    "null-type": "Use nullable.",
    "older-draft": "Write the schema for draft 2020-12.",
    "one-of": "Use anyOf, with branches that cannot overlap.",
    "open-object": "Declare every property, and add additionalProperties: false.",
    "optional-property": "List it under required, and allow null.",
    "overlapping-objects": "Write one object with all the properties.",
    "pattern": "Use a simpler pattern, and check the rest yourself.",
    "property-name": "Use letters, digits and underscores.",
    "recursion": "Take a flat list, with parent ids.",
    "reference": "Write the referenced schema in place.",
    "reference-siblings": "Write the referenced schema in place.",
    "required-recursion": "Make the recursive property optional.",
    "root-properties": 'Add "properties": {}.',
    "root-type": 'Add "type": "object".',
    "root-union": "Make the root one plain object, and put the choice under a property.",
    "root-value": _DESCRIBE,
    "tuple": "Use an object with named properties.",
    "type-list": "Give it one type.",
    "undeclared-required": "Declare the property, or take it out of required.",
    "unlisted-keyword": "Do not rely on it, or try it on your model with the keywords suite.",
}

# fmt: off
RULES = (
    # References and combinators go first, since merging them brings in keywords for the later rules.
    Rule("reference", _SUBSET, ["$ref"], subset.inline_reference),
    Rule("root-type", _ROOT_TYPE, [], unions.plain_root, root_only=True),
    Rule("root-union", _ROOTS, _COMBINERS, unions.root_combinator, root_only=True),
    Rule("root-union", _OLDER_MODELS, _COMBINERS, keywords.doubt(_COMBINERS, _NOT_ON_OLDER_MODELS),
         root_only=True),
    Rule("root-properties", _openai(sources.REPORT_EMPTY_ROOT), [], unions.root_properties, root_only=True),
    Rule("root-value", _OPENAI_ROOT, _ROOT_VALUES, unions.root_value, root_only=True),
    Rule("root-value", _OLDER_MODELS, _ROOT_VALUES, keywords.doubt(_ROOT_VALUES, _NOT_ON_OLDER_MODELS),
         root_only=True),
    Rule("definitions", {CLAUDE_STRICT: sources.CLAUDE_PROVIDER_IN_PYDANTIC_AI}, ["definitions"],
         strict.two_kinds_of_definitions, root_only=True),
    Rule("all-of", _OPENAI_STRICT | _SUBSET, ["allOf"], unions.all_of),
    Rule("all-of", _CLAUDE_STRICT, ["allOf"], unions.structured_all_of),
    Rule("recursion", _CLAUDE_STRICT, ["$ref"], strict.no_recursion),
    Rule("recursion", _SUBSET, ["$ref"], subset.recursion_as_text),
    Rule("required-recursion", {GEMINI: sources.QUOTED_IN_THE_MANUAL}, ["$ref"], unions.required_recursion),
    Rule("reference-siblings", {GEMINI: sources.REPORT_REFERENCE_SIBLINGS}, ["$ref"],
         unions.described_reference),
    Rule("reference-siblings", _OPENAI_STRICT, ["$ref"], unions.lone_reference),
    Rule("reference-siblings", _CLAUDE_STRICT, ["$ref"], unions.extended_reference, confirmed=False),
    Rule("one-of", _STRICT | _SUBSET, ["oneOf"], unions.one_of),
    Rule("mixed-union", _CLAUDE_STRICT, ["anyOf"], unions.mixed_union),
    Rule("mixed-union", {SUBSET: sources.REPORT_MIXED_UNION}, ["anyOf"], unions.mixed_union),
    Rule("mixed-union", _OPENAI_STRICT, ["anyOf"], unions.mixed_union, confirmed=False),
    Rule("overlapping-objects", _STRICT, ["anyOf"], strict.overlapping_objects),
    Rule("merge", _ROOTS | _OLDER_MODELS | _GEMINI | _SUBSET, [CLASHES], unions.clashes),

    Rule("older-draft", _claude(sources.REPORT_OLDER_DRAFT) | _SUBSET, ["items", *_EXCLUSIVE],
         keywords.older_draft),
    Rule("older-draft", _openai(sources.OPENAI_GUIDE) | _GEMINI, ["items", *_EXCLUSIVE],
         keywords.older_draft, confirmed=False),
    Rule("array-items", _ITEMS_REPORT, ["type"], keywords.missing_items),
    Rule("array-items", _CLAUDE_STRICT, ["type"], keywords.missing_items, confirmed=False),
    Rule("tuple", _SUBSET, ["prefixItems"], keywords.tuple_to_list),
    Rule("tuple", _STRICT, ["prefixItems"], keywords.tuple_to_list, confirmed=False),
    Rule("boolean-schema", _STRICT | _SUBSET, ["properties", "anyOf", "items"], unions.boolean_schemas),
    Rule("const", {GEMINI: sources.GEMINI_IN_PYDANTIC_AI} | _SUBSET, ["const"], keywords.const_to_enum),
    Rule("enum-literals", {OPENAI_STRICT: sources.QUOTED_IN_THE_MANUAL}, ["enum", "const"],
         keywords.plain_literals),
    Rule("enum-members", _CLAUDE_STRICT, ["enum", "const"], keywords.scalar_members),
    Rule("enum-type", _ENUM_TYPE_REPORT, ["enum"], keywords.enum_of_one_type),
    Rule("missing-type", _STRICT | _SUBSET, ["enum", "const", "properties", "items"], keywords.missing_type,
         confirmed=False),
    # The rule above may have added a list of types, which is no fault of the author's.
    Rule("enum-type", _ENUM_TYPE_REPORT, ["enum"], keywords.enum_of_one_type, confirmed=False),
    Rule("enum-members", {SUBSET: sources.REPORT_ENUM_MEMBERS}, ["enum"], keywords.string_members),
    Rule("enum-members", _GEMINI, ["enum"], keywords.string_or_number_members, confirmed=False),
    Rule("type-list", _SUBSET, ["type"], unions.type_list),
    Rule("open-object", _STRICT, ["type"], strict.closed_object),
    Rule("empty-object", _SUBSET_CODE, ["type"], subset.free_form_as_text),
    Rule("undeclared-required", {SUBSET: sources.REPORT_UNDECLARED_REQUIRED}, ["required"],
         subset.declare_required),
    Rule("array-items", _SUBSET_CODE, ["items"], subset.any_items_as_text),
    Rule("any-value", _STRICT, [], strict.typed_value),

    Rule("pattern", _openai(sources.OPENAI_CHAT_IN_LITELLM),
         ["pattern", "patternProperties", "unevaluatedProperties", "not", "if"], keywords.python_patterns),
    Rule("pattern", _STRICT, ["pattern"], keywords.lookaround),
    Rule("pattern", _CLAUDE_STRICT, ["pattern"], keywords.backreference),
    Rule("pattern", _CLAUDE_STRICT, ["pattern"], keywords.large_repeat, confirmed=False),
    Rule("format", _OPENAI_STRICT, ["format"], keywords.formats(_FORMATS)),
    Rule("format", _CLAUDE_STRICT, ["format"], keywords.formats(_FORMATS | {"uri"})),
    Rule("format", _SUBSET, ["format"], keywords.formats(_SUBSET_FORMATS), confirmed=False),
    Rule("keyword", _CLAUDE_STRICT, ["minItems"], keywords.min_items),
    Rule("keyword", _OPENAI_STRICT, _OPENAI_REFUSES, keywords.remove(_OPENAI_REFUSES)),
    Rule("keyword", _CLAUDE_STRICT, [], keywords.keep_only(_STANDARD - _CLAUDE_REFUSES)),
    Rule("keyword", _SUBSET, [], keywords.keep_only(_SUBSET_TAKES)),
    Rule("unlisted-keyword", {OPENAI_STRICT: sources.OPENAI_IN_PYDANTIC_AI}, [],
         keywords.keep_only(_OPENAI_TAKES), confirmed=False),
    Rule("unlisted-keyword", _CLAUDE_STRICT, [], keywords.keep_only(_CLAUDE_TAKES),
         confirmed=False),
    Rule("unlisted-keyword", _GEMINI, _GEMINI_OMITS,
         keywords.doubt(_GEMINI_OMITS, "is not documented, and may be ignored"), confirmed=False),
    Rule("ignored-keyword", _GEMINI, ["oneOf"], keywords.doubt(["oneOf"], "may be read as anyOf"),
         confirmed=False),
    Rule("ignored-keyword", {GEMINI: sources.GEMINI_FUNCTIONS}, _GEMINI_IGNORES,
         keywords.doubt(_GEMINI_IGNORES, "is accepted, but not enforced")),

    Rule("optional-property", _OPENAI_STRICT, ["anyOf"], strict.ambiguous_null),
    Rule("optional-property", _OPENAI_STRICT, ["properties"], strict.all_required, when="after"),
    Rule("empty-object", _SUBSET_CODE, ["anyOf"], subset.text_or_string, when="after"),
    Rule("null-type", _SUBSET, ["anyOf"], subset.null_branch, confirmed=False, when="after"),
    Rule("property-name", _NAME_REPORT, ["properties"], _CLAUDE_NAMES.doubt_properties, confirmed=False),
    Rule("property-name", _NAME_REPORT, ["properties"], _CLAUDE_NAMES.free_names, root_only=True),
    Rule("property-name", _NAME_REPORT, ["properties"], _CLAUDE_NAMES.rename_properties,
         root_only=True, when="after"),
    Rule("property-name", {SUBSET: sources.GEMINI_SDK}, ["properties"], _SUBSET_NAMES.rename_properties,
         when="after"),
)
# fmt: on
