import json
from dataclasses import replace

import pytest

from toolmatrix.cases import match_calls
from toolmatrix.loading import load_cases, load_tools, save_case, shipped
from toolmatrix.values import Case, CaseTurn, Choice, Expected, InputError, StandInResult, Tool

ASK = ({"role": "user", "content": "Weather?"},)
LYON = Case("lyon", "cases", ASK, (Expected("weather", {"city": "Lyon"}),), tool="weather")
ENTRY = {"id": "lyon", "prompt": "Weather?", "expect": [{"name": "weather", "arguments": {"city": "Lyon"}}]}


@pytest.mark.parametrize("content", [[ENTRY], ENTRY, {"cases": [ENTRY]}])
def test_a_case(write, content):
    assert load_cases(write("cases.json", content)) == [LYON]


def test_a_case_of_several_turns(write):
    text = """
    - system: Be brief.
      results:
        - {name: get_weather, when: {unit: celsius}, returns: {degrees: 12}}
        - {name: get_weather, returns: Unknown}
      turns:
        - {prompt: Lyon, calls: [{name: get_weather, arguments: {city: Lyon}}], says: "12"}
        - {prompt: Thanks}
    """
    [case] = load_cases(write("cases.yaml", text), load_tools(shipped("data/tools.json")))
    assert (case.messages, case.expect) == (({"role": "system", "content": "Be brief."},), None)
    assert case.turns == (
        CaseTurn("Lyon", (Expected("get_weather", {"city": "Lyon"}),), ("12",)),
        CaseTurn("Thanks"),
    )
    assert case.results == (
        StandInResult("get_weather", {"degrees": 12}, {"unit": "celsius"}),
        StandInResult("get_weather", "Unknown"),
    )


def test_a_case_that_the_file_holds_is_not_saved_again(write):
    path = write("cases.yaml", "- {id: mine, system: Hi, turns: [{prompt: Go, says: OK}]}\n- {promt: x}\n")
    before = path.read_bytes()
    case = Case("new", "x", ({"role": "system", "content": "Hi"},), turns=(CaseTurn("Go", says=("OK",)),))
    assert save_case(path, case) == "mine" and path.read_bytes() == before
    assert [save_case(path, LYON), save_case(path, LYON)] == ["lyon", "lyon"]
    assert path.read_text(encoding="utf-8").count("lyon") == 1


def test_a_case_that_could_not_be_read_back_is_not_saved(tmp_path):
    with pytest.raises(InputError, match="rules out"):
        save_case(tmp_path / "cases.yaml", replace(LYON, choice=Choice("none")))
    assert not (tmp_path / "cases.yaml").exists()


def test_the_example_file():
    cases = {case.name: case for case in load_cases(shipped("data/cases.yaml"))}
    ticket = cases["ticket-after-a-question"]
    assert [message["role"] for message in ticket.messages] == ["system", "user", "assistant", "user"]
    assert cases["thanks"].expect == ()
    tools = {tool.name: tool for tool in load_tools(shipped("data/tools.json"))}
    calls = [("get_weather", {"city": "Lisboa"}), ("get_weather", {"city": "Porto", "unit": "celsius"})]
    assert match_calls(cases["two-cities"].expect, calls, tools) == []


def test_unquoted_values_stay_as_typed(write):
    text = "- {id: 007, prompt: no, tool_choice: none, expect: any}\n- prompt: Hi\n  expect:\n"
    text += "  - {name: f, arguments: {country: NO, day: 2027-01-02, at: 12:30, q: {$set: 1}}}"
    first, second = load_cases(write("cases.yaml", text))
    assert (first.name, first.choice, first.expect) == ("007", Choice("none"), None)
    assert second.name == "case-2"
    assert second.expect[0].arguments == {
        "country": "NO",
        "day": "2027-01-02",
        "at": "12:30",
        "q": {"$set": 1},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing", "no cases found"),
        ("- just text", "should be a mapping"),
        ("- id: a\n  promt: x\n  expect: []", "line 2: case 'a': promt: .*Did you mean 'prompt'"),
        ("- prompt: x\n  expect:\n  - name: f\n    argument: {}", "line 4: .*Did you mean 'arguments'"),
        ("- prompt: x", "it needs expect"),
        ("- expect: []", "it needs a prompt"),
        ("- {id: a, prompt: x, expect: []}\n- {id: a, prompt: y, expect: []}", "line 2: .*'a' is repeated"),
        ("- {prompt: x, tool_choice: 3, expect: []}", "tool_choice must be"),
        ("- {prompt: x, tool_choice: requird, expect: [{name: f}]}", "Did you mean 'required'"),
        ("- {prompt: x, expect: [{name: f, arguments: {a: [{$anyOf: [1]}]}}]}", r"Did you mean '\$any_of'"),
        ("- {prompt: x, expect: [{name: f, arguments: {a: {$any_of: 1}}}]}", "takes a list"),
        ("- {prompt: x, expect: [{name: f, arguments: {a: {$optional: 1, $text: b}}}]}", "the only key"),
        ("- turns:\n  - prompt: x\n    call: []", "line 3: .*Did you mean 'calls'"),
        ("- turns:\n  - prompt: x\n    says: {total: 189}", "line 3: .*put quotes"),
        ("- turns:\n  - prompt: x\n    says: ''", "line 3: .*empty text"),
        ("- turns:\n  - prompt: x\n    calls: [{name: f, arguments: {a: {$txt: b}}}]", "line 3: .*marker"),
        ("- turns:\n  - prompt: x\n    says:", "line 3: .*empty text"),
        ("- turns: []", "turns is empty"),
        ("- turns: [{prompt: x}]\n  expect: any", "line 2: .*beside turns"),
        ("- turns: [{prompt: x}]\n  result: {}", "line 2: .*Did you mean 'results'"),
        ("- turns: [{prompt: x}]\n  results:\n  - {name: f, wen: {}, returns: 1}", "line 3: .*mean 'when'"),
        ("- turns: [{prompt: x}]\n  results:\n    f: [{when: {}, returns: 1}]", "line 3: .*a list of"),
        ("- {messages: [{role: usr, content: x}], expect: []}", "Did you mean 'user'"),
        ("- {messages: [{role: user, text: x}], expect: []}", "has no content"),
        ("- {messages: [{role: tool, content: x}], expect: []}", "no tool_call_id"),
        ("- {messages: [{role: assistant, content: x, function_call: {name: f}}], expect: []}", "tool_calls"),
    ],
)
def test_refusals(write, text, message):
    with pytest.raises(InputError, match=rf"cases\.yaml.*{message}"):
        load_cases(write("cases.yaml", text))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("{name: get_wether}", "Did you mean 'get_weather'"),
        ("{name: get_weather, arguments: {city: 75001}}", "city: 75001 is not of type 'string'"),
    ],
)
def test_cases_that_no_model_could_pass_are_refused(write, call, message):
    tools = load_tools(shipped("data/tools.json"))
    assert len(load_cases(shipped("data/cases.yaml"), tools)) == 4
    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        load_cases(write("cases.yaml", f"- prompt: x\n  expect:\n  - {call}"), tools)


@pytest.mark.parametrize(
    "old",
    [
        "",
        "# only a comment",
        "\ufeff# mine\r\n- id: lyon  # first\r\n  prompt: Hi\r\n  expect: []",
        "cases:\n    - id: lyon\n      expect: []\n      prompt: |\n        Hi\n",
    ],
)
def test_saving_keeps_what_is_there(write, old):
    path = write("cases.yaml", old)
    cases = [LYON, replace(LYON, stream=True)]
    names = [save_case(path, case) for case in cases]
    assert names == (["lyon-2", "lyon-3"] if "lyon" in old else ["lyon", "lyon-2"])
    assert load_cases(path)[-2:] == [replace(c, name=name) for c, name in zip(cases, names, strict=True)]
    assert path.read_bytes().startswith(old.encode())
    assert path.read_bytes().count(b"\r") == (path.read_bytes().count(b"\n") if "\r" in old else 0)


@pytest.mark.parametrize(
    "fields",
    [
        {"expect": None, "parallel": False, "strict": True, "stream": True, "as_written": True},
        {"expect": (Expected("f", {"a": "1e3", "b": "no", "c": {"$text": "é\n\n x\u2028"}}),)},
        {"messages": ({"role": "system", "content": "s"}, *ASK, {"role": "assistant", "content": "a"})},
        {"choice": Choice("required", ("weather",))},
        {"choice": Choice("required", ("weather", "b"))},
        {"choice": Choice("auto", ("weather",))},
        {"expect": None, "turns": (CaseTurn("Hi"), CaseTurn("Go", LYON.expect, ("12", "no")))},
        {"results": (StandInResult("a", None), StandInResult("b", [{"c": "007"}]))},
        {"results": (StandInResult("a", 1, {"x": 1}), StandInResult("b", ""), StandInResult("a", 2, {}))},
        {"results": (StandInResult("a", [{"when": "noon", "result": "rain"}]),)},
        {"tools": (Tool("weather", "d", effect="write", timeout=2.0, allow_repeats=True),)},
    ],
)
def test_a_saved_case_loads_the_same(tmp_path, fields):
    path, case = tmp_path / "new/cases.yaml", replace(LYON, **fields)
    save_case(path, case)
    assert load_cases(path) == [case]


@pytest.mark.parametrize(
    ("name", "old"), [("a.yaml", "[{id: a}]"), ("a.yaml", "models: {}"), ("a.json", "[]")]
)
def test_a_file_that_cannot_take_a_case_is_left_alone(write, name, old):
    path = write(name, old)
    with pytest.raises(InputError, match=name):
        save_case(path, LYON)
    assert path.read_text(encoding="utf-8") == old


def test_bfcl_questions_and_answers(write):
    properties = {"a": {"type": "float"}, "b": {"type": "string"}, "c": {"type": "dict"}}
    function = {"name": "m.f", "parameters": {"type": "dict", "properties": properties, "required": ["a"]}}
    question = {"question": [ASK], "function": [function]}
    path = write(
        "q.json", "\n".join(json.dumps({"id": id} | question) for id in ("simple_0", "irrelevance_0"))
    )
    with pytest.raises(InputError, match=r"'simple_0' has no answer in .*possible_answer"):
        load_cases(path)
    accepted = {"a": [1, ""], "b": ["x", "y", ""], "c": [{"k": ["v", ""]}]}
    write("possible_answer/q.json", json.dumps({"id": "simple_0", "ground_truth": [{"m.f": accepted}]}))
    simple, irrelevant = load_cases(path)
    arguments = {"a": 1, "b": {"$optional": {"$any_of": ["x", "y"]}}, "c": {"k": {"$optional": "v"}}}
    assert (simple.expect, irrelevant.expect) == ((Expected("m.f", arguments),), ())
    assert simple.tools[0].parameters["properties"]["a"] == {"type": "number"}


def bfcl_reply(accepted, pick, required=()):
    """Arguments built from BFCL's own answer, without our reading of it."""
    if isinstance(accepted, list):
        return [bfcl_reply(item, pick) for item in accepted]
    if not isinstance(accepted, dict) or not all(isinstance(values, list) for values in accepted.values()):
        return accepted
    chosen = {
        key: [value for value in values if value != "" or key not in required] or [""]
        for key, values in accepted.items()
    }
    return {
        key: bfcl_reply(values[pick], pick)
        for key, values in chosen.items()
        if values[pick] != "" or key in required
    }


def skipped_in(path):
    """Check that both the first and the last accepted answer of each case pass, and a wrong one fails."""
    lines = (path.parent / "possible_answer" / path.name).read_text(encoding="utf-8").splitlines()
    skipped = []
    for case, answer in zip(load_cases(path), map(json.loads, lines), strict=True):
        if case.skip:
            skipped.append(case.name)
            continue
        tools = {tool.name: tool for tool in case.tools}
        for pick in (0, -1):
            calls = [
                (name, bfcl_reply(accepted, pick, tools[name].parameters["required"]))
                for call in reversed(answer["ground_truth"])
                for name, accepted in call.items()
            ]
            assert match_calls(case.expect, calls, tools) == [], case.name
        assert match_calls(case.expect, calls[1:], tools), case.name
    return skipped


def test_some_bfcl_answers_pass(corpus):
    assert skipped_in(corpus / "tools/bfcl/BFCL_v4_live_parallel_multiple.json") == []


@pytest.mark.slow
def test_all_bfcl_answers_pass_but_the_impossible_ones(corpus):
    folder = corpus / "tools/bfcl"
    names = sorted(path.name for path in (folder / "possible_answer").iterdir())
    assert [case for name in names for case in skipped_in(folder / name)] == [
        "live_multiple_862-181-3",
        "live_multiple_964-207-0",
        "live_simple_106-63-0",
        "live_simple_112-68-0",
    ]
    assert [case.expect for case in load_cases(folder / "BFCL_v4_irrelevance.json")] == [()] * 240


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("expect: [{name: get_weather, arguments: {city: Lyon, unit: celcius}}]", "mean 'celsius'"),
        ("expect: [{name: get_weather, arguments: {city: Lyon, units: celsius}}]", "'units'"),
        ("expect: [{name: get_weather}]", "'city' is a required"),
        ("expect: [{name: get_weather, arguments: {city: {$one_of: [Lyon]}}}]", "The markers are"),
        ("expect: [{name: get_weather, arguments: {city: {any_of: [Lyon]}}}]", "The markers are"),
        ("expect: [{name: get_weather, arguments: {city: a, unit: {$any_of: [celsius, F]}}}]", "'F' is not"),
        ("expect: any, results: {get_wether: 1}", "mean 'get_weather'"),
        ("expect: any, results: [{name: get_weather, when: {unit: celcius}, returns: 1}]", "mean 'celsius'"),
        ("expect: any, tool: get_wether", "mean 'get_weather'"),
        ("expect: any, strict: true", "needs `tool`"),
        ("expect: [], tool_choice: required", "requires a call"),
        ("expect: [{name: get_weather}, {name: check_stock}], parallel_tool_calls: false", "several calls"),
    ],
)
def test_a_case_that_no_model_could_pass_is_refused(tmp_path, rest, message):
    (path := tmp_path / "cases.yaml").write_text(f"- {{id: a, prompt: Hi, {rest}}}")
    with pytest.raises(InputError, match=f"line 1: case 'a': .*{message}"):
        load_cases(path, load_tools(shipped("data/tools.json")))


@pytest.mark.parametrize(
    "prompt", ["Où est ma commande #123 ?", "Refund order #A-7731", "Post it in #general"]
)
def test_an_order_number_is_not_lost_as_a_comment(write, prompt):
    with pytest.raises(InputError, match=r"line 2.*Put quotes"):
        load_cases(write("cases.yaml", f"- expect: []\n  prompt: {prompt}\n"))
    whole = f"- expect: [] #1\n  id: two words # 2\n  prompt: '{prompt}' #3\n"
    assert load_cases(write("cases.yaml", whole))[0].messages[0]["content"] == prompt
