"""Everything that is picked, as one value. The list, the estimate and the run all come from it."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ..config.file import default_file
from ..matrix.options import listed
from ..matrix.plan import OPTIONS, Plan
from ..values import InputError, Tool, wording
from ..values.spelling import did_you_mean

Stamp = tuple[Path, int, int]  # a file, when it was written, and its size


@dataclass(frozen=True)
class State:
    options: Plan  # its `tools` say where the tools on offer come from
    pasted: tuple[Tool, ...] = ()  # each replaces any loaded tool of its name
    ticked: tuple[str, ...] | None = None  # None is all, and so takes in a tool that is added to a file
    redacted: frozenset[str] = (
        frozenset()
    )  # names of the tools that came back from a restart without a secret

    # The rest is read from the user's files, by `fresh`.
    loaded: tuple[Tool, ...] = ()
    unreadable: str = ""  # why the tools could not be read
    stamps: dict[str, list[Stamp]] = field(default_factory=dict)  # by option

    @cached_property
    def offered(self) -> dict[str, Tool]:
        return {tool.name: tool for tool in (*self.loaded, *self.pasted)}

    @cached_property
    def tools(self) -> tuple[Tool, ...]:
        """The picked tools. If every one of them has left its file, all that are on offer."""
        ticked = set(self.ticked or ())
        picked = tuple(tool for name, tool in self.offered.items() if name in ticked)
        return picked or tuple(self.offered.values())

    @cached_property
    def plan(self) -> Plan:
        """The plan as a user would write it: it names the tools' files, if all their tools are picked."""
        return self.options if self.tools == self.loaded else self.options.but(tools=self.tools)

    def new_run(self) -> Plan:
        """Give the plan to run. It holds the very tools that are shown, so that nothing is loaded again."""
        self.check()
        return self.plan.but(tools=self.tools if self.plan.tools else (), resume=False, run_id=None)

    def check(self) -> None:
        if self.unreadable:
            raise InputError(self.unreadable)
        if changed := [tool.name for tool in self.tools if tool.name in self.redacted]:
            raise InputError(
                f"A secret in {wording.listed(changed)} was not kept over the restart. "
                "Load the tools again, or edit each and press Use this schema."
            )

    def fresh(self) -> "State":
        """Take in any change to the files that the options name."""
        stamps = _stamps(self.options)
        if stamps == self.stamps:
            return self
        state = replace(self, options=self.options.but(), stamps=stamps)  # a copy has read nothing yet
        if stamps["tools"] == self.stamps.get("tools"):
            return state
        try:
            return replace(state, loaded=state.options.catalogue, unreadable="")
        except InputError as error:
            return replace(state, unreadable=str(error))

    def with_plan(self, plan: Plan) -> "State":
        if plan.tools != self.plan.tools:
            return state_of(plan)
        return replace(self, options=plan.but(tools=self.options.tools)).fresh()

    def with_sources(self, sources: tuple[Any, ...]) -> "State":
        """Load other tools. Pasted ones are in no file, so each stays unless a new version of it comes."""
        state = state_of(self.options.but(tools=sources))
        changed = set(state.loaded) - set(self.loaded)
        new = {tool.name for tool in state.loaded if tool in changed or tool.name in self.redacted}
        pasted = tuple(tool for tool in self.pasted if tool.name not in new)
        redacted = self.redacted & {tool.name for tool in pasted}
        picked = [*state.loaded, *(tool for tool in pasted if tool in self.tools)]
        state = replace(state, pasted=pasted, redacted=redacted)
        return state.with_ticked(dict.fromkeys(tool.name for tool in picked))

    def with_ticked(self, names: Collection[str]) -> "State":
        if not names:
            raise InputError("At least one tool must stay picked.")
        for name in names:
            if name not in self.offered:
                raise InputError(f"There is no tool {name!r}.{did_you_mean(name, self.offered)}")
        return replace(self, ticked=None if self.offered.keys() == set(names) else tuple(names))

    def with_pasted(self, tools: Iterable[Tool]) -> "State":
        added = {tool.name: tool for tool in tools}
        pasted = {tool.name: tool for tool in self.pasted} | added
        names = dict.fromkeys([*(tool.name for tool in self.tools), *added])
        state = replace(self, pasted=tuple(pasted.values()), redacted=self.redacted.difference(added))
        return state.with_ticked(names)


def state_of(plan: Plan) -> State:
    state = State(plan).fresh()
    state.check()
    return state


def _stamps(plan: Plan) -> dict[str, list[Stamp]]:
    named = {name: getattr(plan, name) for name, option in OPTIONS.items() if option.metavar == "FILE"}
    with suppress(InputError):  # there are two, which the list of models will say
        named["config"] = plan.config or default_file()
    return {name: _stamps_of(value) for name, value in named.items()}


def _stamps_of(sources: Any) -> list[Stamp]:
    stamps = []
    for source in listed(sources):
        if isinstance(source, str | Path):
            with suppress(OSError, ValueError, RuntimeError):  # it is missing, or is no path at all
                path = Path(source).expanduser()
                for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                    status = file.stat()
                    stamps.append((file, status.st_mtime_ns, status.st_size))
    return stamps
