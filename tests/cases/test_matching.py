from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolmatrix.cases import match_calls
from toolmatrix.values import Expected, Tool

ITEM = {
    "type": "object",
    "properties": {"sku": {"type": "string"}, "count": {"default": 1}, "note": {"x-free-text": True}},
}
PAYMENTS = [
    {"properties": {"by": {"const": "card"}, "days": {"default": 0}}},
    {"properties": {"by": {"const": "invoice"}, "days": {"default": 30}}},
]
SCHEMA = {
    "type": "object",
    "properties": {
        "city": {"type": "string"},
        "limit": {"default": 10},
        "gift": {"default": False},
        "note": {"anyOf": [{"type": "string", "x-free-text": True}, {"type": "null"}]},
        "items": {"type": "array", "items": {"$ref": "#/$defs/item"}},
        "payment": {"oneOf": PAYMENTS},
        "box": {"properties": {"size": {"default": "small"}}, "required": ["size"]},
        "patch": {"type": "object"},
    },
    "$defs": {"item": ITEM},
}
TOOLS = {"order": Tool("order", "", SCHEMA)}


def compare(want, got):
    return match_calls([Expected("order", want)], [("order", got)], TOOLS)


@pytest.mark.parametrize(
    ("want", "got"),
    [
        ({"limit": 5}, {"limit": 5.0}),
        ({}, {"limit": 10.0, "gift": False}),
        ({"limit": 10}, {}),
        ({"limit": 10}, {"limit": None}),
        ({}, {"city": None}),
        ({"city": None}, {}),
        ({"items": [{"sku": "A"}]}, {"items": [{"sku": "A", "count": 1}]}),
        ({"payment": {"by": "invoice"}}, {"payment": {"by": "invoice", "days": 30}}),
        ({"note": "It broke."}, {"note": "The mug is broken"}),
        ({"items": [{"note": "a"}]}, {"items": [{"note": "b"}]}),
        ({"city": {"$any_of": ["Lyon", "Lyons"]}}, {"city": "Lyons"}),
        ({"limit": {"$any_of": [5, 10]}}, {}),
        ({"city": {"$optional": "Lyon"}}, {}),
        ({"city": {"$optional": "Lyon"}}, {"city": None}),
        ({"limit": {"$optional": 5}}, {"limit": 10}),
        ({"city": {"$optional": {"$text": "Lyon"}}}, {"city": "Porto"}),
        ({"items": [{"$any_of": [{"sku": "A"}, {"sku": "B"}]}]}, {"items": [{"sku": "B", "count": 1}]}),
    ],
)
def test_a_correct_model_passes(want, got):
    assert compare(want, got) == []


@pytest.mark.parametrize(
    ("want", "got", "path"),
    [
        ({"city": "Lyon"}, {"city": "lyon"}, "$.city"),
        ({"city": "Lyon"}, {}, "$.city"),
        ({"city": "Lyon"}, {"city": None}, "$.city"),
        ({}, {"city": "Lyon"}, "$.city"),
        ({}, {"limit": 11}, "$.limit"),
        ({"limit": 5}, {"limit": 10}, "$.limit"),
        ({"limit": 5}, {"limit": "5"}, "$.limit"),
        ({"limit": None}, {}, "$.limit"),
        ({"limit": 1}, {"limit": True}, "$.limit"),
        ({}, {"gift": 0}, "$.gift"),
        ({"box": {"size": "small"}}, {"box": {}}, "$.box.size"),
        ({"payment": {"by": "card"}}, {"payment": {"by": "card", "days": 30}}, "$.payment.days"),
        ({"patch": {}}, {"patch": {"first name": None}}, '$.patch["first name"]'),
        ({"patch": {"a": [1]}}, {"patch": {"a": [True]}}, "$.patch.a[0]"),
        ({"items": [{"sku": "A"}]}, {"items": []}, "$.items"),
        ({"note": "It broke."}, {"note": " "}, "$.note"),
        ({"note": "It broke."}, {}, "$.note"),
        ({}, {"note": "Unasked"}, "$.note"),
        ({"note": {"$any_of": ["It broke."]}}, {"note": "It brke."}, "$.note"),
        ({"city": {"$optional": "Lyon"}}, {"city": "Porto"}, "$.city"),
        ({"city": {"$text": "Lyon"}}, {"city": 5}, "$.city"),
        ({"city": {"$text": "Lyon"}}, {}, "$.city"),
    ],
)
def test_a_wrong_value_does_not(want, got, path):
    assert [(found.mode, found.path) for found in compare(want, got)] == [("wrong_arguments", path)]


def test_a_mismatch_has_the_path_and_both_values():
    [found] = compare({"items": [{"sku": "A"}]}, {"items": [{"sku": "B"}]})
    assert (found.call, found.expected, found.actual) == (0, "A", "B")
    assert found.detail == '$.items[0].sku: expected "A", got "B"'


@pytest.mark.parametrize(
    ("wanted", "called", "modes"),
    [
        ("", "", []),
        ("ab", "ba", []),
        ("", "a", [("unexpected_call", 0)]),
        ("a", "aa", [("unexpected_call", 1)]),
        ("ab", "b", [("missing_call", None)]),
        ("ab", "bc", [("wrong_tool", 1)]),
    ],
)
def test_calls_that_have_no_partner(wanted, called, modes):
    found = match_calls([Expected(name, {}) for name in wanted], [(name, {}) for name in called], {})
    assert [(mismatch.mode, mismatch.call) for mismatch in found] == modes


def test_a_wrong_call_is_compared_with_the_nearest_expected_one():
    expected = [
        Expected("order", {"city": "Lyon", "limit": 1}),
        Expected("order", {"city": "Porto", "limit": 2}),
    ]
    found = match_calls(expected, [("order", {"city": "Porto", "limit": 3})], TOOLS)
    assert [(mismatch.mode, mismatch.expected) for mismatch in found] == [
        ("wrong_arguments", 2),
        ("missing_call", "order"),
    ]


@given(st.lists(st.tuples(st.lists(st.integers(0, 3), min_size=1), st.integers(0, 3)), max_size=5))
def test_as_many_calls_match_as_in_the_best_of_all_orders(rows):
    accepted, given_values = [row[0] for row in rows], [row[1] for row in rows]
    fewest = min(
        sum(value not in options for options, value in zip(accepted, order, strict=True))
        for order in permutations(given_values)
    )
    expected = [Expected("f", {"n": {"$any_of": options}}) for options in accepted]
    assert len(match_calls(expected, [("f", {"n": value}) for value in given_values], {})) == fewest
