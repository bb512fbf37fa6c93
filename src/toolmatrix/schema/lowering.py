"""A catalogue of tools as one target takes it, with what that cost and the way back."""

from collections import Counter
from dataclasses import dataclass, field, replace

from ..values import Finding, Json, Level, Model, Schema, Target, Tool, ToolList
from ..values.caching import tool_cache
from ..values.paths import JsonPath, path_text
from . import sources
from .convert import Conversion, convert
from .editing import Change, with_note
from .references import outline_of
from .round_trip import carry
from .rules import Profile, Rule
from .targets import TargetFacts, target_facts
from .tree import compact

NOT_STRICT = "The tool is sent non-strict."


@dataclass(frozen=True, eq=False)
class Lowered:
    tools: tuple[Tool, ...]  # as sent, in the author's order
    findings: tuple[Finding, ...] = ()
    _wire_names: dict[str, str] = field(default_factory=dict, repr=False)
    _author_names: dict[str, str] = field(default_factory=dict, repr=False)
    _guides: dict[str, Schema] = field(default_factory=dict, repr=False)

    def wire_name(self, name: str) -> str:
        return self._wire_names.get(name, name)

    def author_name(self, wire_name: str) -> str | None:
        return self._author_names.get(wire_name)

    def to_wire(self, name: str, arguments: Json) -> Json:
        """The author's arguments as a model would write them for the schema that was sent."""
        return carry(self._guides[name], arguments, back=False) if name in self._guides else arguments

    def restore(self, name: str, arguments: Json) -> Json:
        """A model's arguments as the author defined them. They still have to be validated."""
        return carry(self._guides[name], arguments, back=True) if name in self._guides else arguments


def lower_for(
    model: Model, tools: tuple[Tool, ...], *, strict: bool = False, as_written: bool = False
) -> Lowered:
    """Convert the tools for one alias, within the limits of its own model."""
    return lower(
        tools, model.target, strict=strict, as_written=as_written, model=model.model, base_url=model.base_url
    )


@tool_cache(8192)
def lower(
    tools: tuple[Tool, ...],
    target: Target,
    *,
    strict: bool = False,
    as_written: bool = False,
    model: str = "",
    base_url: str = "",
) -> Lowered:
    """Convert the tools from their originals. `strict` asks it of every tool, and `tool.strict` of one.

    A few limits depend on the model's id, and on where it is served.
    """
    facts = target_facts(target, model, base_url)
    if as_written:
        sent = [replace(t, parameters=outline_of(t).schema, strict=strict or t.strict) for t in tools]
        return Lowered(ToolList(sent), _author_names={tool.name: tool.name for tool in tools})
    request = _Request(tools, target, facts)
    lowered = {}
    # The strict budget goes first to the tools that ask for strict themselves.
    for tool in sorted(tools, key=lambda tool: not tool.strict):
        lowered[tool] = request.add(tool, strict or tool.strict)
    authors = {lowered[tool].name: tool.name for tool in tools}
    sent = [lowered[tool] for tool in tools]
    return Lowered(ToolList(sent), tuple(request.findings), request.renamed, authors, request.guides)


class _Request:
    """The tools of one request, as they are converted one by one."""

    def __init__(self, tools: tuple[Tool, ...], target: Target, facts: TargetFacts) -> None:
        self.target, self.facts = target, facts
        self.findings: list[Finding] = []
        self.guides: dict[str, Schema] = {}
        self.spent: Counter[str] = Counter()
        names = Counter(tool.name for tool in tools)
        self.renamed = facts.names.alphabet.renames(names)
        self._check_count(len(tools))
        for name, count in names.items():
            if count > 1:
                change = Change("impossible", ("name",), "The name is repeated.")
                self._report(name, "repeated-name", change, "Rename one.", facts.names.source)

    def add(self, tool: Tool, strict: bool) -> Tool:
        strict = strict and self._can_be_strict(tool)
        profile = self.facts.strict_profile if strict else self.facts.profile
        conversion = convert(tool, profile)
        for rule, change in conversion.changes:
            self._report_rule(tool, rule, change, profile)
        if conversion.guide:
            self.guides[tool.name] = conversion.guide
        name = self._name(tool)
        examples, notes = self._examples(tool, conversion)
        return replace(
            tool,
            name=name,
            description=with_note(tool.description, conversion.notes + notes),
            parameters=conversion.schema,
            strict=strict,
            examples=examples,
        )

    def _check_count(self, count: int) -> None:
        limit = self.facts.tool_count
        if limit and count > limit.most:
            level: Level = "impossible" if limit.confirmed else "advice"
            change = Change(level, (), f"A request takes at most {limit.most} tools, and there are {count}.")
            self._report("", "tool-count", change, "Offer fewer tools at a time.", limit.source)

    def _name(self, tool: Tool) -> str:
        name, rule = self.renamed.get(tool.name, tool.name), self.facts.names
        if name != tool.name:
            level: Level = "converted" if rule.confirmed else "advice"
            change = Change(level, ("name",), f"A tool's name {rule.alphabet}.", f"Sent as {name}.")
            self._report(tool.name, "tool-name", change, "Use letters, digits and _.", rule.source)
        return name

    def _examples(self, tool: Tool, conversion: Conversion) -> tuple[tuple[Json, ...], list[str]]:
        """Give the examples to send, or else the notes that stand for them in the description."""
        examples = tool.examples
        if conversion.guide:
            examples = tuple(carry(conversion.guide, example, back=False) for example in examples)
        if self.facts.takes_examples or not examples:
            return examples, []
        problem = "Only Anthropic has a field for examples."
        change = Change("advice", ("input_examples",), problem, "Moved to the description.")
        self._report(tool.name, "examples", change, "None is needed.", sources.CLAUDE_SDK)
        return (), [f"example: {compact(example)}" for example in examples]

    def _can_be_strict(self, tool: Tool) -> bool:
        profile = self.facts.strict_profile
        obstacles = [(rule, change) for rule, change in convert(tool, profile).changes if change.ends_strict]
        for rule, change in obstacles:
            self._report_rule(tool, rule, change._replace(action=NOT_STRICT), profile)
        return not obstacles and self._spend_on_strict(tool)

    def _spend_on_strict(self, tool: Tool) -> bool:
        """Count the tool against the limits on strict schemas, if it is within them."""
        limits = self.facts.strict_limits
        if limits is None:
            return True
        total = self.spent + limits.measure(tool)
        for what, most in limits.most.items():
            if total[what] > most:
                scope = "The strict part of a request" if limits.per_request else "A strict schema"
                change = Change(
                    "loss", ("parameters",), f"{scope} takes at most {most:,} {what}.", NOT_STRICT
                )
                self._report(tool.name, limits.rule, change, limits.fix, limits.source)
                return False
        if limits.per_request:
            self.spent = total
        return True

    def _report_rule(self, tool: Tool, rule: Rule, change: Change, profile: Profile) -> None:
        from_the_tool: JsonPath = ("parameters", *change.path)
        self._report(
            tool.name, rule.name, change._replace(path=from_the_tool), rule.fix, rule.sources[profile]
        )

    def _report(self, tool: str, rule: str, change: Change, fix: str, source: str) -> None:
        finding = Finding(
            tool=tool,
            target=self.target,
            level=change.level,
            rule=rule,
            path=path_text(change.path),
            problem=change.problem,
            action=change.action,
            fix=fix,
            source=source,
            date=sources.CHECKED,
        )
        self.findings.append(finding)
