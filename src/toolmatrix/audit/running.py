"""Send every probe to every alias, and store each as a trial."""

import asyncio
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..config import Config, credentials, make_model, redactor_for
from ..config.endpoints import vendor_of
from ..gateway import Gateway
from ..loop.blocking import wait_for
from ..loop.history import without_native
from ..loop.transport import Transport
from ..matrix.judging import Judgement, columns
from ..matrix.plan import Plan
from ..matrix.store import Store
from ..simulator import Simulator
from ..values import DIALECTS, Evidence, InputError, Model, Request, Run, Tool, Trial, digest
from . import histories, options, replies, schemas
from .folder import audit_folder
from .probe import Ended, Link, Probe, Stop, Upstream, lost
from .setup import UPSTREAM_PORT

if TYPE_CHECKING:
    from ..reading.results import Results

AT_ONCE = 4  # also the most probes that can go astray before the first is noticed
TIMEOUT = 30.0  # seconds; the simulator answers at once, so a longer silence is the gateway's
PROBES = replies.PROBES | options.PROBES | histories.PROBES | schemas.PROBES


class Check(NamedTuple):
    name: str
    probe: Probe
    tool: Tool | None = None


def audit_gateway(
    models: Sequence[Model | str] | str,
    *,
    config: str | Path | None = None,
    tools: Any = None,
    upstream_port: int = UPSTREAM_PORT,
    out: str | Path = "results",
) -> "Results":
    """Audit a gateway. Each alias is a model on it whose upstream is 127.0.0.1 at `upstream_port`.

    If a probe does not get there, the audit ends at once and `results.run.stopped` says why.
    If `out` holds other results, the audit goes into its subfolder `audit`.
    """
    plan = Plan(models=models, config=config, tools=tools, out=out)
    if not plan.models:
        raise InputError("Name the aliases to audit. `toolmatrix audit --print-config` shows the setup.")
    for model in plan.aliases:
        if model.simulated or vendor_of(model.base_url):
            raise InputError(f"{model.alias} is not on a gateway: give it your gateway's base_url.")
        credentials(model)
    with ExitStack() as held:
        return _audit(plan, _listen(held, upstream_port))


def audit_own_gateway(
    *, tools: Any = None, upstream_port: int | None = None, out: str | Path = "results"
) -> "Results":
    """Audit toolmatrix's own gateway, with a route for each dialect. By default it takes any free port."""
    with ExitStack() as held:
        if upstream_port is None:
            simulator = held.enter_context(Simulator(any_model=True))
        else:
            simulator = _listen(held, upstream_port)
        routes = {
            f"to-{name}": make_model(f"to-{name}", dialect=name, model="any", base_url=f"{simulator.url}/v1")
            for name in DIALECTS
        }
        gateway = held.enter_context(Gateway(Config(routes)))
        headers = {"authorization": f"Bearer {gateway.key}"}
        aliases = [
            make_model(route, dialect="openai-chat", model=route, base_url=gateway.url, headers=headers)
            for route in routes
        ]
        return _audit(Plan(models=aliases, tools=tools, out=out), simulator)


def _audit(plan: Plan, simulator: Simulator) -> "Results":
    from ..reading.results import load_results  # pandas is slow to import, and only this step needs it

    folder = audit_folder(plan.out)
    return load_results(folder, wait_for(_Audit(plan, Upstream(simulator), folder).execute()))


def _listen(held: ExitStack, port: int) -> Simulator:
    if not isinstance(port, int) or not 0 < port < 65536:
        raise InputError(f"The upstream port must be a whole number from 1 to 65535, not {port!r}.")
    try:
        return held.enter_context(Simulator(port, any_model=True))
    except OSError:
        raise InputError(f"Cannot listen on port {port}. Free it, or choose another upstream port.") from None


async def _reach(link: Link) -> None:
    """Check that the route leads to the simulator. The request is tiny, since it may reach a vendor."""
    try:
        await link.ask(Request(()))
    except Ended as ended:
        if link.dialect or isinstance(ended, Stop):
            raise
        reply, status = link.sent[-1].reply, link.sent[-1].status
        reason = f"The gateway of {link.model.alias} gave no answer"
        if status:
            reason = f"{link.elsewhere('did not reach the simulator').judgement.reason} It said HTTP {status}"
        raise Stop(f"{reason}: {reply.detail}", reply.failure or "unreachable") from None


_REACH = Check("reaches_upstream", _reach)


class _Audit:
    def __init__(self, plan: Plan, upstream: Upstream, folder: Path) -> None:
        self._folder = folder
        self._plan, self._upstream, self._transport = plan, upstream, Transport()
        self._tools = plan.catalogue if plan.tools else ()
        self._checks = [Check(name, probe) for name, probe in PROBES.items()]
        self._checks += [Check(f"tool_{tool.name}", schemas.tool_probe(tool), tool) for tool in self._tools]
        self._last = [Check(name, probe) for name, probe in replies.ERROR_PROBES.items()]
        self._dialects: dict[str, str] = {}  # each alias's upstream
        self._stopped = ""

    async def execute(self) -> int:
        models = [replace(model, timeout=min(model.timeout, TIMEOUT)) for model in self._plan.aliases]
        with Store(self._folder, redactor_for(models, self._plan.settings.redact)) as self._store:
            self._run = self._store.begin(self._describe())
            try:
                await self._each([(model, _REACH) for model in models], 1)
                await self._each([(model, check) for check in self._checks for model in models], AT_ONCE)
                await self._each([(model, check) for check in self._last for model in models], 1)
            finally:
                await self._transport.aclose()
                self._store.finish(self._run.id, self._stopped)
        return self._run.id

    def _describe(self) -> Run:
        models = {m.alias: asdict(m) | {"headers": dict.fromkeys(m.headers, "")} for m in self._plan.aliases}
        tools = {tool.name: tool.fingerprint for tool in self._tools}
        planned = len(models) * len([_REACH, *self._checks, *self._last])
        settings = {"suites": ["audit"], "repeats": 1, "planned": planned}
        fingerprint = digest([models, tools])
        return Run(kind="audit", fingerprint=fingerprint, models=models, tools=tools, settings=settings)

    async def _each(self, jobs: Sequence[tuple[Model, Check]], at_once: int) -> None:
        waiting = iter(jobs)

        async def work() -> None:
            while not self._stopped and (job := next(waiting, None)):
                self._keep(job[1], *await self._settle(*job))

        await asyncio.gather(*(work() for _ in range(at_once)))

    async def _settle(self, model: Model, check: Check) -> tuple[Link, Ended]:
        """After an outage, try again if the gateway is up. A second crash on one probe is a fault."""
        link, ended = await self._play(model, check)
        if ended.judgement.outcome != "error" or self._stopped:
            return link, ended
        _, control = await self._play(model, _REACH)
        if control.judgement.outcome != "pass" or self._stopped:
            return link, ended
        link, ended = await self._play(model, check)
        if ended.judgement.outcome == "error" and link.sent[-1].status == 500:
            reason = f"The gateway fails on this probe, with HTTP 500: {ended.judgement.reason}"
            return link, lost("request_rejected", reason)
        return link, ended

    async def _play(self, model: Model, check: Check) -> tuple[Link, Ended]:
        known = "" if check is _REACH else self._dialects[model.alias]
        link = Link(model, self._transport, self._upstream, known)
        try:
            await check.probe(link)
            ended = Ended(Judgement("pass"))
        except Ended as early:
            ended = early
        if isinstance(ended, Stop):
            self._stopped = self._stopped or ended.judgement.reason
        self._dialects.setdefault(model.alias, link.dialect)
        return link, ended

    def _keep(self, check: Check, link: Link, ended: Ended) -> None:
        # The gateway may name a real model, but none was asked. Deviations have probes of their own.
        unreal: dict[str, Any] = {"model_id": None, "deviations": ()}
        trial = Trial(
            model=link.model.alias,
            provider=f"simulated {link.dialect or 'upstream'}",
            dialect=link.model.dialect,
            simulated=True,
            suite="audit",
            case=check.name,
            tool=check.tool.name if check.tool else None,
            tool_hash=check.tool.fingerprint if check.tool else "",
            stream=any("event-stream" in exchange.content_type for exchange in link.sent),
            ability=ended.ability,
            key=digest([link.model.alias, check.name]),
            **columns(ended.judgement, link.sent) | unreal,
        )
        messages = tuple(map(without_native, link.messages))
        self._store.add(self._run.id, trial, Evidence(messages, tuple(link.evidence)))
