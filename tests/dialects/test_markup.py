import pytest

from toolmatrix.dialects.markup import has_call_markup, names_called_in

CALLS = [
    '<tool_call>\n{"name": "f"}\n</tool_call>',
    "Let me look. <tool_call>",
    "<tool_call>f\n<arg_key>city</arg_key>",
    "<tool_call>f</tool_call>",
    "<tool_call>\n<function=f>",
    '<TOOLCALL>[{"name": "f"}]</TOOLCALL>',
    '<minimax:tool_call>\n<invoke name="f">',
    "<seed:tool_call>\n<function=f>",
    '<longcat_tool_call>{"name": "f"}',
    "<\uff5ctool\u2581calls\u2581begin\uff5c>",
    '<\uff5cDSML\uff5cinvoke name="f">',
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.f:0",
    "<|tool_call_start|>[f()]",
    "<|tool_call>call:f{}",
    "<start_function_call>call:f{}",
    '<|START_ACTION|>[{"tool_name": "f"}]',
    "<|python_tag|>f.call()",
    "[TOOL_CALLS]f[ARGS]{}",
    "<|channel|>commentary to=functions.f <|constrain|>json",
    '<|channel|>commentary to=f <|constrain|>json<|message|>{"x":"a"}',
    'assistantcommentary to=f json{"x":"a"}',
    '<|tools_prefix|>[{"f": {"x": "a"}}]<|tools_suffix|>',
    "```tool_code\nf()\n```",
    'functools[{"name": "f"}]',
]
PROSE = [
    "I should answer within <tool_call></tool_call> XML tags, but no call is needed.",
    "No <tool_call> is needed here.",
    "Use functools.partial, or a <function> element.",
    "Set reply_to=billing and to=pay in the form.",
]


@pytest.mark.parametrize("text", CALLS)
def test_a_models_own_markup_is_found(text):
    assert has_call_markup(text)


@pytest.mark.parametrize("text", PROSE)
def test_talk_about_tags_is_not_markup(text):
    assert not has_call_markup(text)


WRITTEN_CALLS = [
    'Sure: {"type": "function", "name": "pay", "parameters": {}}',
    '{"arguments": {"to": "a@example.com"}, "name": "pay"}',
    '{"name": "pay", "id": "1", "arguments": {"x": "a"}}',
    "{'name': 'pay', 'arguments': {'x': 'a'}}",
    '```json\n{\n  "action": "pay",\n  "action_input": {"x": "a"}\n}\n```',
    '{"function": {"arguments": "{}", "name": "functions.pay"}}',
    '[pay(x="a")]',
    '[pay(x="a")] It is paid.',
    'I will pay now.\n[pay(x="a")]',
    'I used the lookup, and will pay now: [pay(x="a")]',
    'I called the bank. pay(x="a (b) c")',
    'I ran:\nlook(x="a")\nNow for the payment:\npay(x="a")',
    '```python\npay(x="a")\n```',
    'Paying.\n```python\nresult = pay(\n    x="a",\n)\n```\nOne moment.',
    'print(default_api.pay(x="a"))',
    '<think>Pay it.</think>pay(x="a")',
    '`pay(x="a")`',
    'pay({"x": "a"})',
    'pay("a")',
    "pay()",
    'pay{"x": "a"}',
    'pay\n{"x": "a"}',
    'Thought: it is due.\nAction: pay\nAction Input: {"x": "a"}',
    'pay(x="Please confirm the order")',
]
TALK = [
    'I used pay(x="a").',
    'I called `pay(x="a")` and it went through.',
    'The payment went through pay(x="a") yesterday.',
    'I ran this:\n```python\npay(x="a")\npay(x="b")\n```\nBoth went through.',
    'The call was: pay(x="a")',
    'I sent {"name": "pay", "arguments": {"x": "a"}} and got a receipt.',
    'pay(x="a") returned a receipt.',
    'Done. `pay(x="a")` gave receipt 7.',
    "pay() sends money (in euros).",
    "My tools:\n- pay()\n1. pay()\npay(x: str)\npay(): sends money",
    'For example:\n```python\npay(x="a")\n```',
    'You can call it yourself:\n\n    pay(x="a")',
    '```python\ndef pay(x):\n    return x\n\npay(x="a")\n```',
    'I will make this call:\n```python\npay(x="a")\n```\nShall I proceed?',
    'Next:\npay(x="a")\nPlease confirm the amount.',
    '{"name": "pay", "description": "Send money", "parameters": {"type": "object"}}',
    '{"name": "pay", "status": "done"}',
    '{"pay": {"amount": 5}}',
    "You can pay (by card) or [pay](https://pay.test) online.",
]


@pytest.mark.parametrize("text", WRITTEN_CALLS)
def test_json_and_python_give_the_name_that_they_call(text):
    assert "pay" in names_called_in(text)


@pytest.mark.parametrize("text", TALK)
def test_talk_about_a_tool_calls_nothing(text):
    assert "pay" not in names_called_in(text)
    assert not has_call_markup(text)
