import json
from dataclasses import asdict
from typing import Annotated, Literal, cast

from typer import Argument, Exit, Option

from ..values import TARGETS, Target
from .terminal import say

ToolSources = Annotated[
    list[str], Argument(help="Files, folders, module:name or mcp:SERVER, as one request.")
]
ModelId = Annotated[
    str, Option("--model", metavar="ID", help="The vendor's id of a model. A few limits depend on it.")
]


def lint(
    tools: ToolSources,
    to: Annotated[
        list[str] | None, Option(metavar="TARGET", help=f"{', '.join(TARGETS)}. By default, all of them.")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Check every tool as a strict one.")] = False,
    model: ModelId = "",
    form: Annotated[Literal["text", "json"], Option("--format")] = "text",
    everywhere: Annotated[bool, Option("--all", help="List every place, not three a problem.")] = False,
) -> None:
    """Say what each provider would refuse or lose. No key needed.

    Exits with 1 on a mistake in a schema, or if a target would refuse the tools as written. The legacy
    gemini-parameters counts only when --to names it.
    """
    from .. import schema
    from ..loading import load_tools
    from ..schema.lint_text import describe, headline, status_table
    from ..schema.linting import failing
    from ..schema.targets import target_facts

    catalogue = load_tools(tools)
    targets = cast(list[Target], list(dict.fromkeys(to or TARGETS)))
    findings = schema.lint(catalogue, targets, strict=strict, model=model)
    counted = [target for target in targets if to or not target_facts(target).is_legacy]
    if form == "json":
        statuses = schema.statuses(catalogue, targets, findings)
        say(json.dumps({"tools": statuses, "findings": list(map(asdict, findings))}, indent=2))
    else:
        say(headline(len(catalogue), findings, counted, strict=strict))
        say(f"\n{status_table(catalogue, targets, findings)}")
        leading = [finding for finding in findings if finding.target in ("", *counted)]
        legacy = [finding for finding in findings if finding.target not in ("", *counted)]
        for part in filter(None, [leading, legacy]):
            say(f"\n{describe(part, None if everywhere else 3)}")
    raise Exit(1 if failing(findings, counted) else 0)
