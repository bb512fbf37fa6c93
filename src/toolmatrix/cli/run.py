"""`toolmatrix run`. Its flags are made from the options that `Plan` declares."""

from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from ..matrix.plan import DEFAULTS, OPTIONS, Plan, flags_of
from ..simulator import start_shared
from ..values import InputError
from .terminal import note


def run(junit: Path | None = None, summary: Path | None = None, **given: Any) -> None:
    """Play cases or logged conversations on each model, until there is a decision."""
    # A Plan reads a blank as its default, so an unset variable in CI would gate the wrong thing.
    for name, value in given.items():
        texts = value if isinstance(value, list) else [value]
        if any(isinstance(text, str) and not text.strip(", ") for text in texts):
            raise InputError(f"{flags_of(name)[0]} is empty.")
    plan = Plan(**given)
    if not plan.resume and any(alias.simulated for alias in plan.aliases):
        start_shared()  # it boots while we import the rest

    from .. import api
    from ..matrix.cells import Matrix
    from ..matrix.resuming import stored_runs
    from .outcome import conclude

    matrix = Matrix(plan)
    matrix.check()
    if plan.resume and not stored_runs(plan.out):
        note(f"There is no run in {plan.out} to resume, so a new one begins.")
    try:
        results = api.run(matrix, report=False)
    except KeyboardInterrupt:
        note(f"Stopped. The finished trials are in {plan.out}; add --resume to go on.")
        raise Exit(130) from None
    raise Exit(conclude(results, gate=matrix.plan.gate, junit=junit, summary=summary))


def _flag(name: str) -> Parameter:
    declared, default = OPTIONS[name], DEFAULTS[name]
    metavar = declared.metavar or "|".join(declared.choices)
    if declared.unlimited:
        metavar += f"|{declared.unlimited}"
    kind: Any = str | None
    if declared.kind == "switch":
        kind = bool
    elif declared.kind == "list":
        kind, default = list[str] | None, None
    elif default is not None:
        default = str(default)
    flag = Option(*flags_of(name), metavar=metavar or None, help=declared.help)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, flag])


def _file_flag(name: str, help: str) -> Parameter:
    annotation = Annotated[Path | None, Option(metavar="FILE", help=help)]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


# typer reads the flags from the signature.
_FLAGS = [
    *map(_flag, OPTIONS),
    _file_flag("junit", "Write the decision as JUnit XML."),
    _file_flag("summary", "Write the decision as Markdown."),
]
vars(run)["__signature__"] = Signature(_FLAGS)
run.__annotations__ = {flag.name: flag.annotation for flag in _FLAGS}
