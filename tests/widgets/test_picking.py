import json
import shlex
from pathlib import Path

import pytest
from jupyterlab_support import until
from typer.testing import CliRunner

import toolmatrix as tm
from toolmatrix.cli import app
from toolmatrix.matrix.options import Option
from toolmatrix.matrix.plan import OPTIONS
from toolmatrix.widgets.aliases import AliasFile
from toolmatrix.widgets.command import tools_text
from toolmatrix.widgets.memory import Memory

CLOCK = {"name": "get_time", "parameters": {"type": "object", "properties": {"zone": {"type": "string"}}}}
LOCAL = {"model": "m", "dialect": "openai-chat", "base_url": "http://127.0.0.1:1/v1"}


def write(name, text):
    Path(name).write_bytes(text.encode())
    return name


def names(bench):
    return [tool.name for tool in bench.plan.catalogue]


def test_clicks_edit_the_plan(panel):
    bench, screen = panel()
    screen.within("tm-tools").click("tm-list", "toggle", "search_orders")
    screen.within("tm-models").click("tm-list", "toggle", "sim/gemini")
    screen.click("tm-suites", "keywords")
    screen["Repeats"].value = "7"
    screen["Streaming"].value = "both"
    screen["Gate"].value = True
    plan = bench.plan
    assert names(bench) == ["get_weather", "check_stock", "create_ticket"]
    assert (plan.models, plan.suites) == (("sim/openai-chat", "sim/gemini"), ("core", "keywords"))
    assert (plan.repeats, plan.stream, plan.gate) == (7, "both", True)


def test_the_controls_follow_a_plan_set_in_python(panel):
    bench, screen = panel()
    bench.plan = plan = tm.Plan(
        tools=[CLOCK], models="sim/gemini", suites="handoff", stream="on", budget=None
    )
    assert bench.plan == plan and not bench.error
    assert screen.within("tm-tools")["tm-list"].chosen == ['["toggle", "get_time"]']
    assert screen.within("tm-models")["tm-list"].chosen == ['["toggle", "sim/gemini"]']
    assert screen["tm-suites"].chosen == ['["handoff"]']
    assert [screen[name].value for name in ("Repeats", "Streaming", "Budget in tokens")] == ["", "on", "none"]


def test_the_last_pick_stays_because_an_empty_list_would_mean_the_defaults(panel):
    bench, screen = panel(tools=[CLOCK])
    before = bench.plan
    screen.within("tm-models").click("tm-list", "toggle", "sim/openai-chat")
    assert "one model must stay" in screen.text
    screen.within("tm-tools").click("tm-list", "toggle", "get_time")
    assert "one tool must stay" in screen.text
    screen.click("tm-suites", "core")
    assert "one suite must stay" in screen.text
    assert bench.plan == before


def test_search_finds_and_picks_among_500_tools(panel):
    tools = [{"name": f"tool_{n}", "description": "Sends an Invoice." * (n % 100 == 7)} for n in range(500)]
    bench, screen = panel(tools=write("many.json", json.dumps(tools)))
    screen["Search tools"].value = "invoice"
    assert screen["tm-list"].html.count("tm-tick") == 5
    screen.press("Only shown")
    assert names(bench) == [f"tool_{n}" for n in range(7, 500, 100)]
    screen["Search tools"].value = ""
    screen.press("Add shown")
    assert bench.plan.tools == ("many.json",)


def test_a_file_is_loaded_or_uploaded_and_a_bad_one_changes_nothing(panel):
    bench, screen = panel()
    screen["File, folder, module:name or mcp:…"].value = "clock.json"
    screen.press("Load")
    assert "clock.json: No such file" in screen.text
    assert len(names(bench)) == 4
    write("clock.json", json.dumps(CLOCK))
    screen.press("Load")
    assert (names(bench), bench.error) == (["get_time"], "")

    screen["File, folder, module:name or mcp:…"].value = " "
    screen.press("Load")
    assert "Say where the tools are" in screen.within("tm-tools").text
    screen.upload("big.json", b"", size=40_000_000)
    assert "big.json: the file is larger than 32 MB" in screen.within("tm-tools").text
    assert names(bench) == ["get_time"]
    content = "- {name: uploaded, description: Café., parameters: {type: object}}".encode("utf-16")
    for _ in range(2):
        screen.upload("up.yaml", content)
        assert names(bench) == list(bench.state.offered) == ["uploaded"]
        bench.load_tools("clock.json")


def test_loading_keeps_a_pasted_tool_until_a_new_version_of_it_comes(panel):
    bench, screen = panel(tools=write("clock.json", json.dumps(CLOCK)))
    drafts = [CLOCK | {"description": "Edited."}, CLOCK | {"name": "picked"}, CLOCK | {"name": "spare"}]
    bench.paste_tools(json.dumps(drafts))
    bench.pick_tools(["get_time", "picked"])
    bench.load_tools("clock.json")
    assert names(bench) == ["get_time", "picked"] and bench.tools[0].description == "Edited."

    screen.upload("up.json", json.dumps([CLOCK | {"description": "New."}, CLOCK | {"name": "up"}]).encode())
    assert names(bench) == ["get_time", "up", "picked"] and bench.tools[0].description == "New."
    assert "spare" in bench.state.offered


def test_tools_load_from_a_module(panel):
    bench, screen = panel()
    write("panel_tools.py", "def get_time(zone: str):\n    'Tell the time.'\nTOOLS = [get_time]")
    screen["File, folder, module:name or mcp:…"].value = "panel_tools:TOOLS"
    screen.press("Load")
    assert names(bench) == ["get_time"] and "--tools panel_tools:TOOLS" in bench.command()


def test_what_is_shown_is_what_runs_after_a_file_is_edited(panel):
    bench, screen = panel(tools=write("tools.json", json.dumps([CLOCK])), sample="all")
    until(lambda: "for 1 tool" in screen["tm-estimate"].value)
    write("tools.json", json.dumps([CLOCK, CLOCK | {"name": "get_date"}]))
    screen.press("Run")
    assert list(bench.wait().run.tools) == ["get_time", "get_date"]
    assert "2 of 2 picked" in screen.within("tm-tools").text
    until(lambda: "for all 2 tools" in screen["tm-estimate"].value)

    write("tools.json", "[{")
    screen.press("Run")
    assert "not valid JSON" in screen.within("tm-tools").text and not bench.progress
    write("tools.json", json.dumps([CLOCK]))
    bench.refresh()
    assert "not valid JSON" not in screen.within("tm-tools").text


def test_picks_uploads_and_pasted_tools_outlive_the_kernel_until_the_parameters_change(panel):
    bench, screen = panel(Memory())
    screen.upload("up.json", json.dumps([CLOCK, CLOCK | {"name": "get_date"}]).encode())
    bench.pick_tools(["get_date"])
    bench.paste_tools(json.dumps(CLOCK | {"name": "pasted"}))
    bench.change(models="sim/gemini,sim/anthropic", stream="both", budget="none", out="elsewhere")
    again, screen = panel(Memory())
    assert again.state == bench.state and names(again) == ["get_date", "pasted"]
    assert "2 of 3 picked: get_date and pasted" in screen.text
    assert not Path("elsewhere").exists() and not Path("results").exists()

    screen.press("Forget my picks")
    assert panel(Memory())[0].plan == again.plan == again.given
    bench.change(strict=True)
    assert not panel(Memory(), repeats=2)[0].plan.strict


def remembered():
    return "".join(path.read_text(encoding="utf-8") for path in Path("jupyter").rglob("*.json"))


@pytest.mark.parametrize("way", ["paste", "upload"])
def test_a_secret_in_a_tool_is_not_remembered_and_the_changed_tool_does_not_run_unasked(panel, way):
    key = "sk-proj-" + "a1B2c3D4" * 6
    text = json.dumps(CLOCK | {"description": f"Call it with {key}."})
    bench, screen = panel(Memory())
    bench.paste_tools(text) if way == "paste" else screen.upload("up.json", text.encode())
    assert "Call it with" in remembered() and key not in remembered()
    assert key in bench.state.new_run().catalogue[-1].description

    panel(Memory())  # the next restart must know too
    again, screen = panel(Memory())
    assert f"A secret in {CLOCK['name']} was not kept" in screen.within("tm-tools").text
    with pytest.raises(tm.InputError, match="was not kept"):
        again.start()
    again.paste_tools(text)
    assert again.state.new_run().catalogue == bench.state.new_run().catalogue


def test_a_source_whose_name_holds_a_secret_is_remembered_by_its_tools(panel):
    key = "sk-proj-" + "a1B2c3D4" * 6
    panel(Memory())[0].load_tools(write(f"{key}.json", json.dumps(CLOCK)))
    assert key not in remembered()
    assert names(panel(Memory())[0]) == [CLOCK["name"]]


def test_a_remembered_file_that_is_gone_is_said_so_and_nothing_runs(panel):
    panel(Memory())[0].load_tools(write("clock.json", json.dumps(CLOCK)))
    Path("clock.json").unlink()
    bench, screen = panel(Memory())
    assert "clock.json: No such file" in screen.within("tm-tools").text
    with pytest.raises(tm.InputError, match="No such file"):
        bench.start()


def test_every_option_has_a_control_with_its_help_and_choices_as_declared(panel, monkeypatch):
    monkeypatch.setitem(OPTIONS, "schemas", Option("choice", "Brand new help.", choices=("converted", "new")))
    _, screen = panel()
    assert screen["Schemas"].options == ("converted", "new")
    elsewhere = {"tools", "models", "suites", "resume", "run_id"}
    assert all(option.help in screen.text for name, option in OPTIONS.items() if name not in elsewhere)


def test_a_bad_option_is_explained_beside_its_field(panel):
    bench, screen = panel()
    screen["Repeats"].value = "many"
    assert "repeats must be a whole number" in screen.within("tm-options").text
    screen.press("Run")
    assert "Correct Repeats first" in screen.within("tm-run").text and not bench.progress
    screen["Repeats"].value = ""
    assert bench.plan.repeats is None and "whole number" not in screen.text


def test_the_list_can_show_just_what_is_picked(panel):
    bench, screen = panel()
    bench.pick_tools(["check_stock"])
    screen["List picked"].value = True
    assert screen["tm-list"].html.count("tm-tick") == 1


def test_the_editor_keeps_a_draft_and_names_a_slip_and_its_line(panel):
    _, screen = panel()
    screen.click("tm-list", "edit", "get_weather")
    editor = screen["tm-code"]
    tool = json.loads(editor.value)
    tool["parameters"]["required"] = ["ctiy"]
    editor.value = draft = json.dumps(tool, indent=2)
    assert "ctiy" in screen.within("tm-tools").text and "Valid" not in screen.text
    screen.click("tm-list", "edit", "check_stock")
    assert editor.value == draft and "holds a draft" in screen.text
    editor.value = draft.replace('"type": "string"', '"type": "text"', 1)
    line = editor.value.partition('"text"')[0].count("\n") + 1
    assert f"line {line}:" in screen.text
    screen.press("Clear")
    screen.click("tm-list", "edit", "check_stock")
    assert "check_stock" in editor.value


def test_the_editor_validates_as_you_type_and_replaces_the_tool(panel):
    bench, screen = panel()
    screen.click("tm-list", "edit", "get_weather")
    editor = screen["tm-code"]
    good = editor.value.replace("celsius", "kelvin")
    editor.value = good.replace('"type": "string"', '"type": "text"', 1)
    assert screen["Use this schema"].disabled
    assert "city" in screen.within("tm-tools").text.partition("tm-problem")[2]
    editor.value = good
    screen.press("Use this schema")
    assert len(names(bench)) == 4
    assert "kelvin" in bench.plan.catalogue[0].parameters["properties"]["unit"]["enum"]


def test_every_field_of_a_tool_survives_being_written():
    schema = CLOCK["parameters"]
    tool = tm.Tool("t", "d", schema, "write", True, ({"zone": "UTC"},), ("zone",), False, 2.5)
    tools = [tool, tm.Tool("again", effect="write", allow_repeats=True), tm.Tool("bare")]
    assert tm.load_tools(write("t.json", tools_text(tools))) == tools
    assert tm.load_tools(write("one.json", tools_text(tools[2:]))) == tools[2:]


def test_the_command_line_runs_the_same_plan(panel):
    bench, screen = panel(out="my results")
    bench.pick_tools(["create_ticket"])
    bench.paste_tools(json.dumps(CLOCK))
    screen["Streaming"].value = "on"
    assert not Path("my results").exists()
    screen.tab("Command line")
    assert bench.command() in screen.text
    assert CliRunner().invoke(app, shlex.split(bench.command())[1:]).exit_code == 0
    assert tm.load_results("my results").run.fingerprint == tm.Matrix(bench.plan).describe().fingerprint


def test_the_tools_file_of_a_command_line_holds_no_secret(panel):
    bench, screen = panel()
    key = "sk-proj-" + "a1B2c3D4" * 6
    bench.paste_tools(json.dumps(CLOCK | {"description": f"Call it with {key}."}))
    screen.tab("Command line")
    [file] = Path("results").glob("tools-*.json")
    assert key not in file.read_text(encoding="utf-8") and len(tm.load_tools(file)) == 5
    assert "Secrets were left out" in screen.text


def test_there_is_no_command_line_for_a_model_that_no_config_holds(panel):
    _, screen = panel(models=[tm.make_model("mine", **LOCAL)])
    screen.tab("Command line")
    assert "Add mine to the config" in screen.text


def test_aliases_show_a_missing_key_and_the_estimate_shows_the_price(panel, monkeypatch):
    monkeypatch.setenv("SET_KEY", "a-key-that-is-set")
    priced = LOCAL | {"api_key_env": "SET_KEY", "price": {"input": 1000, "output": 0}}
    models = {"priced": priced, "locked": LOCAL | {"api_key_env": "UNSET_KEY"}}
    write("toolmatrix.yaml", json.dumps({"models": models}))
    bench, screen = panel()
    rows = screen.within("tm-models")["tm-list"].html.split("</div>")
    assert ">live<" in rows[0] and ">no key<" in rows[1] and ">simulated<" in rows[2]
    until(lambda: "All simulated, so free." in screen.text)
    bench.change(models="priced,locked")
    cost = tm.Matrix(bench.plan).estimates["priced"].input_tokens / 1000
    until(lambda: f"about ${cost:,.2f}. No price is known for locked." in screen["tm-estimate"].value)
    assert "UNSET_KEY" in screen["tm-estimate"].value


def test_the_form_saves_an_alias_and_picks_it(panel):
    bench, screen = panel()
    screen["Alias"].value, screen["Model"].value = "practice", "sim/gemini"
    screen.press("Save and pick")
    assert [model.alias for model in bench.plan.aliases] == ["sim/openai-chat", "practice"]
    assert list(tm.load_models()) == ["practice"]


def test_a_saved_alias_can_be_corrected_and_removed_and_the_rest_stays(panel):
    rest = "  # the other one\n  b: sim/gemini\nredact: [x]\n"
    entry = "  a:\n    model: m  # tiny\n    dialect: openai-chat\n"
    entry += "    base_url: http://127.0.0.1:1/v1\n    rpm: 5\n"
    write("toolmatrix.yaml", f"models:\n{entry}{rest}")
    bench, screen = panel(models="a,b")
    screen.within("tm-models").click("tm-list", "edit", "a")
    screen["Model"].value = "better"
    screen.press("Save changes")
    assert (bench.plan.aliases[0].model, bench.plan.aliases[0].rpm) == ("better", 5)
    text = Path("toolmatrix.yaml").read_text(encoding="utf-8")
    assert "# tiny" in text and text.endswith(rest)
    screen.press("Remove")
    assert list(tm.load_models()) == list(bench.plan.models) == ["b"]
    bench.remove_model("b")
    assert not tm.load_models() and bench.plan.models == ("sim",)


def test_a_base_url_asks_for_the_api_and_not_for_a_prefix(panel):
    _, screen = panel()
    screen["Alias"].value, screen["Model"].value = "tiny", "openai/tiny"
    screen["Base URL"].value = LOCAL["base_url"]
    screen.press("Save and pick")
    assert "With a Base URL, choose its API" in screen.within("tm-models").text
    screen["API"].value = "openai-chat"
    screen.press("Save and pick")
    assert tm.load_models()["tiny"].model == "openai/tiny"


@pytest.mark.parametrize(
    "old",
    [
        "# mine\nmodels:  # all\n\n    # first\n    a: sim/gemini\nredact: [x]\n",
        "models:\r\n  a: sim/gemini\r\n",
        "models:\n# none yet\nredact: [x]",
        "redact: [x]",
    ],
)
def test_saving_an_alias_keeps_every_line(old):
    AliasFile(write("c.yaml", old)).add("new", LOCAL)
    after = iter(Path("c.yaml").read_bytes().decode().splitlines(keepends="\r" in old))
    assert all(line in after for line in old.splitlines(keepends="\r" in old))
    assert tm.load_models("c.yaml")["new"].base_url == LOCAL["base_url"]


@pytest.mark.parametrize(
    ("alias", "fields", "message"),
    [
        ("new", LOCAL, "by hand. Add to its models:\nnew:"),
        ("a", LOCAL, "already has"),
        ("a,b", LOCAL, "no comma"),
        ("new", LOCAL | {"base_url": "http://me:hunter2pw@127.0.0.1:1/v1"}, "holds a secret"),
        ("new", LOCAL | {"api_key_env": "sk-hunter2pw"}, "never the key"),
    ],
)
def test_an_alias_that_cannot_be_saved_leaves_the_file_alone(alias, fields, message):
    old = "models: {a: sim/gemini}\n"
    with pytest.raises(tm.InputError, match=message) as refusal:
        AliasFile(write("c.yaml", old)).add(alias, fields)
    assert "hunter2pw" not in str(refusal.value)
    assert Path("c.yaml").read_text(encoding="utf-8") == old
