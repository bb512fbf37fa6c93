"""`write_once` and `operation`: the loop's guard on writes, for tools that somebody else's loop calls."""

import inspect
import json
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property, partial, wraps
from pathlib import Path
from typing import Any, TypeVar, get_type_hints, overload

from pydantic import TypeAdapter

from ..loading.frameworks import is_injected
from ..values import InputError, Json, NothingHappened, Tool, ToolmatrixError
from ..values.spelling import did_you_mean
from .answers import Answer, unsendable_content
from .claims import ENCLOSING, Claim, mark_origin, off_the_loop
from .guard import Ask, Guard, Identity
from .handlers import KEY
from .ledger import Ledger, open_ledger
from .results import copied_data, drained, drained_async, identifying_data, result_value

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True, slots=True)
class _Maker:
    """The function that makes a write and, for a method, its object. Neither is part of the write's key."""

    function: str
    owner: object
    labels: Json  # the object's text and whole numbers, such as an account's id

    def is_like(self, other: "_Maker") -> bool:
        return self.function == other.function and (self.owner is other.owner or self.labels == other.labels)


@dataclass(frozen=True, slots=True)
class _Block:
    """One `with operation(...)`."""

    guard: Guard
    makers: dict[Identity, _Maker] = field(default_factory=dict)


_block: ContextVar[_Block | None] = ContextVar("operation", default=None)


@contextmanager
def operation(name: str) -> Iterator[None]:
    """Name the business operation, such as "order-42", that the writes inside the block belong to.

    One block is one conversation. To start the conversation over, enter a new block with the same name.
    """
    token = _block.set(_Block(Guard(operation_name(name))))
    try:
        yield
    finally:
        _block.reset(token)


def operation_name(given: object) -> str:
    if given is None or not str(given).strip():
        raise InputError("The operation is empty. Give the business operation's own id, such as 'order-42'.")
    return str(given)


def current_operation() -> str | None:
    """Return the name of the enclosing `operation` block, if there is one."""
    block = _block.get()
    return block.guard.operation if block else None


@overload
def write_once(function: F, /) -> F: ...
@overload
def write_once(
    *,
    ledger: str | Path | Ledger | None = None,
    name: str | None = None,
    key_fields: Collection[str] = (),
    allow_repeats: bool = False,
    wait: float = 30.0,
) -> Callable[[F], F]: ...
def write_once(
    function: Callable[..., Any] | None = None,
    /,
    *,
    ledger: str | Path | Ledger | None = None,
    name: str | None = None,
    key_fields: Collection[str] = (),
    allow_repeats: bool = False,
    wait: float = 30.0,
) -> Any:
    """Make a sync or async function write at most once in an `operation`, whoever calls it.

    A repeat returns the first result. A call that the model should think over returns an error text for
    it to read, and one that needs a person raises ToolmatrixError. With no `ledger`, writes are remembered
    until the process ends. `wait` is how many seconds a call waits for a write that is still running.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        fields = (key_fields,) if isinstance(key_fields, str) else tuple(key_fields)
        return _Guarded(function, ledger, name, fields, allow_repeats, wait).wrapper()

    return decorate if function is None else decorate(function)


class _Guarded:
    """One decorated function."""

    def __init__(
        self,
        function: Callable[..., Any],
        ledger: str | Path | Ledger | None,
        name: str | None,
        key_fields: tuple[str, ...],
        allow_repeats: bool,
        wait: float,
    ) -> None:
        if not inspect.isroutine(function):
            raise InputError(
                f"write_once takes a function, not a {type(function).__name__}. Write "
                '@write_once(ledger="ledger.db") right above the def, under a framework\'s own decorator.'
            )
        # Functions that were given the same name are meant to share their writes.
        self._origin = name or f"{function.__module__}.{function.__qualname__}"
        name = name or function.__name__
        if name == "<lambda>":
            raise InputError("A lambda has no name to keep its writes under. Pass write_once(name=...).")
        self._function, self._wait = function, wait
        self._signature = inspect.signature(function)
        self._require_parameters(name, key_fields)
        schema = {"type": "object", "properties": self._defaults()}
        self._tool = Tool(name, "", schema, "write", key_fields=key_fields, allow_repeats=allow_repeats)
        self._ledger = open_ledger(ledger)

    @cached_property
    def _hints(self) -> Json:
        """Resolved at the first call, since an annotation may name what is defined further down."""
        try:
            return get_type_hints(self._function, include_extras=True)
        except (NameError, TypeError):
            return dict(getattr(self._function, "__annotations__", {}))

    @cached_property
    def _not_from_model(self) -> set[str]:
        """The parameters that a framework, a class or we ourselves fill in."""
        parameters = list(self._signature.parameters.values())
        names = {each.name for each in parameters if is_injected(self._hints.get(each.name), each.default)}
        return names | {KEY, self._receiver}

    @cached_property
    def _receiver(self) -> str:
        """The name of a method's first parameter, or "" for a plain function."""
        defined_in = self._function.__qualname__.rpartition(".")[0]
        in_a_class = defined_in and not defined_in.endswith("<locals>")
        first = next(iter(self._signature.parameters), "")
        return first if in_a_class and first in ("self", "cls") else ""

    def wrapper(self) -> Callable[..., Any]:
        @wraps(self._function)
        def call(*positional: Any, **keywords: Any) -> Any:
            return self._call(positional, keywords)

        @wraps(self._function)
        async def acall(*positional: Any, **keywords: Any) -> Any:
            return await self._acall(positional, keywords)

        is_async = any(
            inspect.iscoroutinefunction(layer) or inspect.isasyncgenfunction(layer)
            for layer in (self._function, inspect.unwrap(self._function))
        )
        wrapper = acall if is_async else call
        if KEY in self._signature.parameters:  # we fill it in, so a framework must not ask the model for it
            vars(wrapper)["__signature__"] = self._offered_signature()
            wrapper.__annotations__ = {n: hint for n, hint in wrapper.__annotations__.items() if n != KEY}
        return wrapper

    def _call(self, positional: tuple[Any, ...], keywords: Json) -> Any:
        bound = self._bind(positional, keywords)
        if claim := self._already_claimed():
            return self._run(bound, claim)
        guard, ask = self._ask(bound)
        decision = guard.claim(self._ledger, ask, self._wait)
        if isinstance(decision, Answer):
            return self._answer(guard, ask, decision)
        try:
            with decision.running():
                result = drained(self._run(bound, decision))
            if inspect.isawaitable(result) or isinstance(result, AsyncIterator):
                raise InputError(f"{self._tool.name} returned async work. Declare it with async def.")
        except BaseException as error:
            _end(guard, ask, decision, error)
            raise
        _end(guard, ask, decision, _stored(result))
        return result

    async def _acall(self, positional: tuple[Any, ...], keywords: Json) -> Any:
        bound = self._bind(positional, keywords)
        if claim := self._already_claimed():
            return await self._arun(bound, claim)
        guard, ask = self._ask(bound)
        decision = await guard.aclaim(self._ledger, ask, self._wait)
        if isinstance(decision, Answer):
            return self._answer(guard, ask, decision)
        try:
            with decision.running(), decision.threads.noted():
                result = await self._arun(bound, decision)
        except BaseException as error:
            await off_the_loop(self._ledger, partial(_end, guard, ask, decision, error))
            raise
        await off_the_loop(self._ledger, partial(_end, guard, ask, decision, _stored(result)))
        return result

    def _run(self, bound: inspect.BoundArguments, claim: Claim) -> Any:
        if KEY in self._signature.parameters:
            bound.arguments[KEY] = claim.write.key
        return self._function(*bound.args, **bound.kwargs)

    async def _arun(self, bound: inspect.BoundArguments, claim: Claim) -> Any:
        work = self._run(bound, claim)
        return await drained_async(await work if inspect.isawaitable(work) else work)

    def _bind(self, positional: tuple[Any, ...], keywords: Json) -> inspect.BoundArguments:
        """Match the arguments first, so that a call which does not fit leaves nothing in the ledger."""
        if KEY in self._signature.parameters:
            keywords = {name: value for name, value in keywords.items() if name != KEY}
        given = self._offered_signature().bind(*positional, **keywords)
        return inspect.BoundArguments(self._signature, given.arguments)

    def _offered_signature(self) -> inspect.Signature:
        parameters = self._signature.parameters.values()
        return self._signature.replace(parameters=[each for each in parameters if each.name != KEY])

    def _already_claimed(self) -> Claim | None:
        """Find the claim for this very write, which exists when `run_loop` is the caller."""
        for claim in ENCLOSING.get()[-1:]:
            by_run_loop = claim.write.call_id and claim.write.tool == self._tool.name
            same_file = claim.ledger.path and claim.ledger.path == self._ledger.path
            same_operation = current_operation() in (None, claim.write.operation)
            if by_run_loop and same_operation and (same_file or claim.ledger is self._ledger):
                return claim
        return None

    def _ask(self, bound: inspect.BoundArguments) -> tuple[Guard, Ask]:
        block = _block.get()
        if block is None:
            raise self._refusal(
                "it was called outside an operation. Put the agent's run inside "
                '`with tm.operation("order-42"):`. A thread of your own needs copy_context().run.'
            )
        ask = block.guard.foreign_ask(self._tool, self._arguments(bound))
        maker = self._maker(bound)
        if not maker.is_like(block.makers.setdefault(ask.identity, maker)):
            raise self._refusal(
                "another function or object has made a write with the same name and arguments, and this one "
                "would pass for its repeat. Give each its own write_once(name=...), or add an argument."
            )
        return block.guard, ask

    def _maker(self, bound: inspect.BoundArguments) -> _Maker:
        owner = bound.arguments.get(self._receiver, getattr(self._function, "__self__", None))
        state = getattr(owner, "__dict__", {})
        labels = {name: value for name, value in state.items() if isinstance(value, str | int)}
        return _Maker(f"{self._origin} of {type(owner).__qualname__}", owner, labels)

    def _refusal(self, reason: str) -> InputError:
        refusal = _Refused(f"{self._tool.name} did not run, because {reason}")
        mark_origin(self._tool.name, refusal)
        return refusal

    def _arguments(self, bound: inspect.BoundArguments) -> Json:
        """Return the model's arguments as JSON data."""
        given: Json = {}
        for name, value in bound.arguments.items():
            collects = self._signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
            given |= value if collects else {name: value}
        arguments = {}
        for name, value in given.items():
            if name in self._not_from_model or is_injected(type(value), None):
                continue
            try:
                arguments[name] = identifying_data(value)
            except InputError as error:
                if name in (self._tool.key_fields or given):
                    raise InputError(
                        f"{self._tool.name} did not run, because its argument {name!r} cannot identify a "
                        f"write: {error}. Name the ones that can with write_once(key_fields=[...])."
                    ) from None
        return arguments

    def _answer(self, guard: Guard, ask: Ask, answer: Answer) -> Any:
        if answer.needs_a_person:
            raise ToolmatrixError(f"{self._tool.name} did not run: {answer.content}")
        if answer.status == "held":
            return answer.content
        guard.answers_read(only=ask.identity)
        return self._restored(answer.result)

    def _restored(self, stored: str) -> Any:
        """Rebuild a first result: as the type that the function declares, or else as JSON data."""
        data = result_value(stored)
        with suppress(Exception):  # no annotation, or one that pydantic or the data does not fit
            declared = self._hints["return"]
            if declared is str and not isinstance(data, str):
                return stored
            return TypeAdapter(declared).validate_python(data)
        return data

    def _defaults(self) -> Json:
        properties = {}
        for name, parameter in self._signature.parameters.items():
            if parameter.default is not parameter.empty:
                with suppress(InputError):
                    properties[name] = {"default": identifying_data(parameter.default)}
        return properties

    def _require_parameters(self, name: str, key_fields: tuple[str, ...]) -> None:
        parameters = self._signature.parameters
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        known = [each for each in parameters if each != KEY]
        for given in key_fields:
            if given not in known and (given == KEY or not takes_any):
                hint = did_you_mean(given, known)
                raise InputError(f"key_fields names {given!r}, which is not an argument of {name}.{hint}")


class _Refused(InputError, NothingHappened):
    """As a handler of `run_loop`, the refusal must not count as a write with an unknown outcome."""


def _stored(result: Any) -> str:
    """Always JSON, so that the text "42" does not come back as a number."""
    try:
        return json.dumps(copied_data(result))
    except Exception:
        problem = f"The write was made, but its result, of type {type(result).__name__}, could not be kept."
        return unsendable_content(problem)


def _end(guard: Guard, ask: Ask, claim: Claim, outcome: str | BaseException) -> None:
    if not isinstance(outcome, str):
        mark_origin(ask.tool.name, outcome)
    guard.note(ask, claim, outcome)
    # The write has run, so its caller must get the result or its own error. The alert tells of the rest.
    with suppress(InputError):
        claim.end(outcome)
