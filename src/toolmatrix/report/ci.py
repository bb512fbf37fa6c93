"""The decision in the forms that a CI system shows: JUnit XML and Markdown."""

import re
from xml.etree import ElementTree

from ..reading.decision import decide
from ..reading.results import Results
from ..reading.summary import simulated_note
from ..reading.wording import one_line
from ..values.text import visible
from ..values.wording import and_more

_PROBLEM = {"no-go": "failure", "undecided": "error"}
MAX_LINES = 16  # for one verdict; a pull request's comment has a size limit, and the report has the rest


def junit_xml(results: Results) -> str:
    """One test case for each verdict. A no-go is a failure, and undecided is an error."""
    verdicts = decide(results).verdicts
    counts = {f"{tag}s": str(sum(v.decision == word for v in verdicts)) for word, tag in _PROBLEM.items()}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", counts, name="toolmatrix", tests=str(len(verdicts)))
    footer = _footer(results)
    for verdict in verdicts:
        group = "toolmatrix.failover" if verdict.source else "toolmatrix.models"
        case = ElementTree.SubElement(suite, "testcase", classname=group, name=_xml(verdict.subject))
        text = _xml(f"{verdict}\n{footer}")
        if tag := _PROBLEM.get(verdict.decision):
            message = _xml(" ".join(verdict.reasons[:1]))
            ElementTree.SubElement(case, tag, type=verdict.decision, message=message).text = text
        else:
            ElementTree.SubElement(case, "system-out").text = text
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def markdown_summary(results: Results) -> str:
    """A table of the verdicts, for a pull request or a job's summary page."""
    decision = decide(results)
    headline = {"go": "passed", "no-go": "failed", "undecided": "undecided"}[decision.outcome]
    lines = [
        f"## toolmatrix gate: {headline}",
        "",
        "| Model | Decision | Why | Conditions |",
        "| --- | --- | --- | --- |",
    ]
    for verdict in decision.verdicts:
        row = (
            _markdown(verdict.subject),
            f"**{verdict.decision}**",
            _list((verdict.scope, *verdict.reasons) if verdict.scope else verdict.reasons),
            _list((*verdict.conditions, *(f"Advice: {advice}" for advice in verdict.advice))),
        )
        lines.append(f"| {' | '.join(row)} |")
    return "\n".join([*lines, "", _markdown(_footer(results)), ""])


def _footer(results: Results) -> str:
    return f"The whole run has {results}. {simulated_note(results.trials)}".strip()


def _list(sentences: tuple[str, ...]) -> str:
    more = and_more(len(sentences), MAX_LINES)
    return "<br>".join([*map(_markdown, sentences[:MAX_LINES]), *more])


def _markdown(text: str) -> str:
    """Escape whatever could start a tag, link, image, emphasis or table cell. The _ in `a_b` cannot."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text, 1000))


def _xml(text: str) -> str:
    """Replace what XML cannot hold even when escaped: control characters, U+FFFE and U+FFFF."""
    return re.sub("[\ufffe\uffff]", "\ufffd", visible(text))
