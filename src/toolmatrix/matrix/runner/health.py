"""Whether an alias is worth another trial. A dead one costs a few requests, and a brief outage is sat out."""

import asyncio
from dataclasses import replace

from ...loop.retries import attempts
from ...loop.transport import Transport
from ...values import Exchange, Model, Reply, Request, Trial, is_outage
from ..judging import Judgement, is_refused
from ..trial import LIVE, SIMULATED

FIRST_TRIALS = 2  # at once, until the alias has answered; if both are errors, it is given up
ERRORS_IN_A_ROW = 4  # with no answer in between, before an alias that has worked is thought to be ailing
PAUSES = (2.0, 6.0, 20.0)  # seconds before each single trial that an ailing alias gets
LIMITED_PAUSES = (*PAUSES, 35.0)  # a rate limit that names no wait usually ends within a minute

_PLAINEST = Request(({"role": "user", "content": "Reply with OK."},))


def gives_nothing(exchange: Exchange) -> bool:
    """Tell whether the endpoint refused the request, which some do with an empty reply."""
    return is_refused(exchange) or exchange.reply.failure == "empty_reply"


class Health:
    def __init__(self, model: Model, transport: Transport) -> None:
        self.down: Judgement | None = None  # what its remaining trials are recorded as
        self.proven = False  # a trial has got through to it
        self.turn = asyncio.Lock()  # held by the one trial that tries an ailing alias
        self._model, self._transport, self._pacer = model, transport, transport.pacer(model)
        self._answers = self._errors = self._tries = 0  # the errors and tries since so many answers
        self._has_old_errors = False
        self._not_sent = Judgement("error")
        self._pauses: tuple[float, ...] = ()
        self._asking = asyncio.Lock()
        self._plain_answers: list[Exchange] = []

    @property
    def ailing(self) -> bool:
        needed = ERRORS_IN_A_ROW if self._answers else FIRST_TRIALS
        return self._errors >= needed and self._answers == self._pacer.answers and not self.down

    def note_error(self, trial: Trial, last: Reply, *, again: bool) -> None:
        """`again` is for a trial that also ended in an error before the run was resumed."""
        self._has_old_errors |= again
        if self._answers != self._pacer.answers:
            self._answers, self._errors, self._tries = self._pacer.answers, 0, 0
        self._errors += 1
        self._not_sent = self._unsent(Judgement("error", trial.modes[:1], trial.blame, trial.reason))
        pauses = LIMITED_PAUSES if last.failure == "rate_limited" else PAUSES
        self._pauses = pauses if self._answers and last.retryable else ()

    async def pause(self) -> None:
        """Give an ailing alias time to recover, or give it up if it has had all that it gets."""
        if self.ailing and self._has_old_errors:
            # A resume brings the errors of a few cases in a row. Any answer shows that the alias is well.
            self._has_old_errors = False
            await self._transport.send(self._model, _PLAINEST)
        if not self.ailing:
            return
        if self._tries >= len(self._pauses):
            self.down = self._not_sent
            return
        self._tries += 1
        await asyncio.sleep(self._pauses[self._tries - 1])

    async def excuse_refusal(self) -> Judgement | None:
        """After a refusal, send the plainest request. If that fails too, the refusal says nothing of tools.

        An account can be blocked at any time and in any words, so no earlier answer is trusted.
        """
        asked_before = len(self._plain_answers)
        async with self._asking:
            if len(self._plain_answers) == asked_before and not self.down:
                limits = SIMULATED if self._model.simulated else LIVE
                sent = [each async for each in attempts(self._transport, self._model, _PLAINEST, limits)]
                self._plain_answers.append(sent[-1])
        if not self._plain_answers:
            return self.down
        plain = self._plain_answers[-1]
        if not plain.reply.failure or not (is_outage(plain) or gives_nothing(plain)):
            return None
        reason = f"It does not take even a plain request with no tools. {plain.reply.detail}"
        excuse = Judgement("error", (plain.reply.failure,), "endpoint", reason)
        if not is_outage(plain):
            self.down = self._unsent(excuse)
        return excuse

    def _unsent(self, cause: Judgement) -> Judgement:
        return replace(
            cause, reason=f"Not sent, because {self._model.alias} had stopped answering: {cause.reason}"
        )
