"""What to run. The command line, the notebooks and the panel all build this one value."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ..cases import REPLAY, SUITES, sample_tools
from ..config import Config, load_config, resolve_model
from ..loading import load_cases, load_tools, shipped
from ..loading.files import Document
from ..simulator.models import DEMO
from ..values import Case, InputError, Model, Tool, ToolList, distinct
from ..values.text import shorten
from .options import Option, option

MAX_CONCURRENCY = 2048
MAX_SYSTEM_BYTES = 2_000_000

_SUITE_HELP = f"{', '.join(SUITES)}. By default the first two, or only your cases and logs if you give any."


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Each field is a flag of `toolmatrix run`, a papermill parameter and a control in the panel.

    A list may be typed as "a,b". Files are read, and aliases looked up, when they are first needed.
    """

    tools: Any = option(
        (), "list", "A file, folder, module:name or mcp:SERVER; the examples by default.", "FILE"
    )
    models: Sequence[Model | str] | str = option(
        (),
        "list",
        "By default those in the config, or else simulated ones.",
        "ALIAS",
        flags=("-m", "--model"),
    )
    logs: Sequence[str | Path] | str | Path = option((), "list", "Logged conversations to replay.", "FILE")
    baseline: Model | str | None = option(None, "name", "The model in production, to compare with.", "ALIAS")
    cases: Sequence[Case] | str | Path | None = option(None, "path", "Your own cases.", "FILE")
    system: str | Path | None = option(None, "path", "The system prompt, for cases that have none.", "FILE")
    suites: Sequence[str] | str = option(
        (), "list", _SUITE_HELP, "NAME", choices=tuple(SUITES), flags=("--suite",)
    )
    config: str | Path | None = option(None, "path", "By default ./toolmatrix.yaml.", "FILE")
    repeats: int | None = option(None, "count", "Trials of each case; by default until it is decided.", "N")
    stream: str | bool = option("off", "choice", "Stream the replies.", choices=("off", "on", "both"))
    schemas: str = option(
        "converted", "choice", "How schemas are sent.", choices=("converted", "as-written", "both")
    )
    strict: bool = option(False, "switch", "Send every tool as strict that can be.")
    sample: int | str | None = option(
        "all", "count", "How many tools get generated cases.", "N", unlimited="all"
    )
    budget: int | str | None = option(
        2_000_000, "count", "For all live models together.", "TOKENS", unlimited="none", changes_trials=False
    )
    concurrency: int = option(8, "count", "Trials at once, for each model.", "N", changes_trials=False)
    gate: bool = option(False, "switch", "Exit with the decision: 0, 1 or 3.", changes_trials=False)
    show_text: bool = option(
        False, "switch", "Quote logged conversations in the report and notebooks.", changes_trials=False
    )
    out: str | Path = option(
        "results", "path", "Where the store and the report go.", "DIR", changes_trials=False
    )
    resume: bool = option(False, "switch", "Go on with an unfinished run.", changes_trials=False)
    run_id: int | None = option(None, "count", "Which run to resume.", "N", changes_trials=False)

    def __post_init__(self) -> None:
        for name, declared in OPTIONS.items():
            object.__setattr__(self, name, declared.tidy(name, getattr(self, name)))
        concurrency = min(self.concurrency or DEFAULTS["concurrency"], MAX_CONCURRENCY)
        object.__setattr__(self, "concurrency", concurrency)
        object.__setattr__(self, "out", self.out or DEFAULTS["out"])

    @cached_property
    def settings(self) -> Config:
        return load_config(self.config)

    @cached_property
    def own_cases(self) -> tuple[Case, ...]:
        if isinstance(self.cases, str | Path):
            return tuple(load_cases(self.cases, self.catalogue))
        return tuple(self.cases or ())

    @cached_property
    def catalogue(self) -> tuple[Tool, ...]:
        return ToolList(load_tools(self.tools or shipped("data/tools.json")))

    @cached_property
    def sampled(self) -> tuple[Tool, ...]:
        if not any(SUITES[suite].uses_catalogue for suite in self.chosen_suites):
            return ()
        return sample_tools(self.catalogue, self.sample if isinstance(self.sample, int) else None)

    @cached_property
    def system_prompt(self) -> str:
        if not self.system:
            return ""
        path = Path(self.system).expanduser()
        try:
            if path.stat().st_size > MAX_SYSTEM_BYTES:
                raise InputError(f"{path} is too large for a system prompt: the limit is 2 MB.")
            text = Document.read(path).text.strip()
        except OSError as error:
            raise InputError(
                f"Cannot read the system prompt's file, {shorten(str(path), 200)}: {error.strerror}."
            ) from None
        if not text:
            raise InputError(f"{path} is empty, so it gives no system prompt.")
        return text

    @cached_property
    def baseline_model(self) -> Model | None:
        return resolve_model(self.baseline, self.settings) if self.baseline else None

    @cached_property
    def aliases(self) -> tuple[Model, ...]:
        """The models that get a decision."""
        baseline = self.baseline_model.alias if self.baseline_model else None
        configured = [alias for alias in self.settings.models if alias != baseline]
        found: dict[str, Model] = {}
        for given in self.models or configured or ["sim"]:
            demo = given == "sim" and "sim" not in self.settings.models
            for name in [f"sim/{name}" for name in DEMO] if demo else [given]:
                model = resolve_model(name, self.settings)
                if found.setdefault(model.alias, model) != model:
                    raise InputError(f"Two different models have the alias {model.alias!r}.")
        if baseline in found and found[baseline] != self.baseline_model:
            raise InputError(f"Two different models have the alias {baseline!r}.")
        return tuple(found.values())

    @property
    def chosen_suites(self) -> tuple[str, ...]:
        if self.logs:
            return distinct([*self.suites, REPLAY])
        if self.suites or self.cases:
            return tuple(self.suites)
        return tuple(name for name, suite in SUITES.items() if suite.default)

    def but(self, **changes: Any) -> "Plan":
        return replace(self, **changes)

    def command(self) -> str:
        """Write the plan as a command line. Tools and cases must be in files, and models in a config."""
        words = ["toolmatrix", "run"]
        for name, default in DEFAULTS.items():
            value = getattr(self, name)
            if value == default:
                continue
            flag = flags_of(name)[0]
            for item in value if isinstance(value, tuple | list) else [value]:
                item = item.alias if isinstance(item, Model) else item
                if not isinstance(item, str | int | Path):
                    raise InputError(f"Save the {name} to a file to get a command line for this plan.")
                words += [flag] if item is True else [flag, str(item)]
        return shlex.join(words)


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Plan)}
DEFAULTS: dict[str, Any] = {each.name: each.default for each in fields(Plan)}


def flags_of(name: str) -> tuple[str, ...]:
    return OPTIONS[name].flags or (f"--{name.replace('_', '-')}",)
