"""The tables in docs/schemas.md come from the code. Run this file to write them again."""

import re
from pathlib import Path

from toolmatrix.schema.advice import ADVICE
from toolmatrix.schema.rules import CHECKED, FIXES, RULES

PAGE = Path(__file__).parents[2] / "docs/schemas.md"


def targets(name):
    links = {}
    for rule in (rule for rule in RULES if rule.name == name):
        for profile, source in rule.sources.items():
            links[f"[{profile}]({source})" if rule.confirmed else f"([{profile}]({source}))"] = None
    return ", ".join(links)


def with_tables(text):
    advice = [f"| `{name}` | {problem} | {fix} |" for name, (problem, fix) in ADVICE.items()]
    rules = [f"| `{name}` | {targets(name)} | {fix} |" for name, fix in FIXES.items()]
    tables = {
        "advice": ["| Rule | When | Fix |", "| --- | --- | --- |", *advice],
        "rules": [f"| Rule | Targets, as of {CHECKED} | Fix |", "| --- | --- | --- |", *rules],
    }
    marked = re.compile(r"<!-- (\w+) -->.*?<!-- /\1 -->", re.DOTALL)
    return marked.sub(lambda at: "\n".join([f"<!-- {at[1]} -->", *tables[at[1]], f"<!-- /{at[1]} -->"]), text)


def test_the_page_lists_todays_rules():
    text = PAGE.read_text(encoding="utf-8")
    assert {rule.name for rule in RULES} == FIXES.keys()
    assert text == with_tables(text) and "`root-union`" in text


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
