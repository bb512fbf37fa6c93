import copy
import re

import pytest

from toolmatrix.cases import plant
from toolmatrix.values import Tool

UNIT = {"type": "string", "enum": ["celsius", "other"]}
PLACE = {"type": "object", "properties": {"city": {"type": "string"}, "unit": UNIT}, "required": ["city"]}


def holding(schema):
    return Tool(
        "get.weather", "", {"type": "object", "properties": {"at": schema}, "$defs": {"place": PLACE}}
    )


@pytest.mark.parametrize(
    ("mode", "schema", "live", "planted"),
    [
        ("missing_required", PLACE, {"at": {"city": "Lyon", "unit": "other"}}, {"at": {"unit": "other"}}),
        ("missing_required", {"items": {"$ref": "#/$defs/place"}}, {"at": [{"city": "Lyon"}]}, {"at": [{}]}),
        ("invalid_enum", UNIT, {"at": "celsius"}, {"at": "other1"}),
        ("invalid_enum", UNIT, {}, {"at": "other1"}),
        ("invalid_enum", {"anyOf": [UNIT, {"type": "null"}]}, {"at": None}, {"at": "other1"}),
        ("invalid_enum", PLACE, {"at": {"city": "Lyon"}}, {"at": {"city": "Lyon", "unit": "other1"}}),
        ("invalid_enum", {"type": "integer", "enum": [1, 5]}, {"at": 1}, {"at": 6}),
        ("invalid_enum", {"type": "integer", "enum": [1, 5], "maximum": 5}, {"at": 1}, {"at": 0}),
        ("invalid_enum", {"type": "string", "enum": ["S", "M"], "maxLength": 1}, {"at": "S"}, {"at": "X"}),
        ("invalid_enum", {"type": "boolean", "enum": [True]}, {"at": True}, {"at": False}),
        ("invalid_enum", {"items": UNIT}, {"at": ["celsius", "other"]}, {"at": ["other1", "other"]}),
    ],
)
def test_a_fault_is_planted_at_any_depth_in_a_copy(mode, schema, live, planted):
    before = copy.deepcopy(live)
    assert plant(mode, holding(schema), live, ()) == ("get.weather", planted)
    assert live == before


def test_an_enum_is_reached_inside_an_object_that_was_left_out():
    _, planted = plant("invalid_enum", holding(PLACE), {}, ())
    assert planted["at"]["unit"] == "other1" and "city" in planted["at"]


@pytest.mark.parametrize(
    ("mode", "schema", "live"),
    [
        ("missing_required", {"type": "string"}, {"at": "Lyon"}),
        ("missing_required", {"anyOf": [PLACE, {"type": "object"}]}, {"at": {"city": "Lyon"}}),
        ("invalid_enum", {"anyOf": [UNIT, {"type": "string"}]}, {"at": "celsius"}),
        ("invalid_enum", PLACE, {"at": {"city": 5}}),
    ],
)
def test_nothing_is_planted_unless_it_is_wrong_in_just_that_way(mode, schema, live):
    assert plant(mode, holding(schema), live, ()) is None


def test_an_unknown_name_is_free_and_legal_everywhere():
    tool = Tool("1 météo." * 20)
    first, arguments = plant("unknown_tool", tool, {"a": 1}, {tool.name})
    second, _ = plant("unknown_tool", tool, {}, {tool.name, first})
    assert arguments == {"a": 1} and first != second
    assert re.fullmatch(r"[a-z][A-Za-z0-9_]{0,63}", second)
