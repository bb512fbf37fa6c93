"""The tokens that a run has spent on live models, before a resume too, and whether it may spend more."""

from collections import Counter
from collections.abc import Iterable

from ...values import Exchange, Run
from ..cells import Matrix
from ..estimate import BYTES_PER_TOKEN
from ..store import Reader
from ..trial import Job


class Budget:
    def __init__(self, matrix: Matrix) -> None:
        self._matrix, self._limit = matrix, matrix.plan.budget
        self._live = {alias for alias, model in matrix.models.items() if not model.simulated}
        self._spent = 0
        self._under_way: Counter[str] = Counter()  # estimated tokens, by alias
        self._dearer = dict.fromkeys(self._live, 1.0)  # how far its finished trials exceeded their estimates
        self._estimated: Counter[str] = Counter()
        self._real: Counter[str] = Counter()

    def recall(self, run: Run) -> None:
        """Count what a run spent before it was resumed. Where no usage was reported, go by the estimate."""
        self._spent += run.other_tokens
        estimates = self._matrix.estimates
        usual = {alias: cost.tokens // max(cost.requests, 1) for alias, cost in estimates.items()}
        free = {None, *self._matrix.models} - self._live
        names = "model", "source", "outcome", "requests", "input_tokens", "output_tokens"
        for batch in Reader(self._matrix.plan.out).trials(run.id):
            for model, source, outcome, requests, *tokens in zip(*map(batch.__getitem__, names), strict=True):
                if {model, source} <= free:
                    continue
                estimated = requests * usual.get(model, 0)
                if outcome == "error" or not estimated:
                    self._spent += sum(tokens)
                else:
                    self._pay(model, estimated, sum(tokens) or estimated)

    def reserve(self, job: Job, tokens: int) -> bool:
        """Set a trial's estimated tokens aside, if there are that many left."""
        alias = self._payer(job)
        if alias is None or not isinstance(self._limit, int):
            return True
        coming = sum(count * self._dearer[each] for each, count in self._under_way.items())
        if tokens and round(self._spent + coming + tokens * self._dearer[alias]) > self._limit:
            return False
        self._under_way[alias] += tokens
        return True

    def settle(self, job: Job, tokens: int, exchanges: Iterable[Exchange]) -> None:
        alias = self._payer(job)
        if alias is None or not tokens or not isinstance(self._limit, int):
            return
        self._under_way[alias] -= tokens
        self._pay(alias, tokens, self.tokens_in(exchanges))

    def tokens_in(self, exchanges: Iterable[Exchange]) -> int:
        return sum(map(self._tokens_of, exchanges))

    def _pay(self, alias: str, estimated: int, real: int) -> None:
        self._spent += real
        self._estimated[alias] += estimated
        self._real[alias] += real
        self._dearer[alias] = max(self._real[alias] / self._estimated[alias], 1.0)

    def _payer(self, job: Job) -> str | None:
        return next((model.alias for model in (job.model, job.source) if model and not model.simulated), None)

    def _tokens_of(self, exchange: Exchange) -> int:
        if exchange.model not in self._live or exchange.status != 200:
            return 0
        usage = exchange.reply.usage
        reported = usage.input_tokens + usage.output_tokens if usage else 0
        return reported or int((len(exchange.tools) + len(str(exchange.body))) / BYTES_PER_TOKEN)
