"""Seeded simulation of the gate and of compare: trials used, wrong decisions, missed tools and power.

The real sampler and the real decision run on coin flips.

python benchmarks/gate.py
"""

import heapq
import random
from collections import Counter
from statistics import mean

from toolmatrix.matrix.layout import PASSES
from toolmatrix.matrix.policy import Policy
from toolmatrix.matrix.sampling import SequentialSampler
from toolmatrix.matrix.stopping import CellKey, Terms
from toolmatrix.reading.compare import compare
from toolmatrix.reading.decision import decide
from toolmatrix.reading.results import Results
from toolmatrix.values import Case, Row, Run, Trial

CONCURRENCY = 8
CELLS = 8  # that share the risk of a wrong no-go in a default run on two models


def run(rates, rng, *, others=None, passes=PASSES, failures_take=0.1):
    """One model's default run. `rates` has one for each tool, and `others` is that of the other rated cases.

    Failures come back ten times as fast as passes, which would mislead a gate that counted on arrival.
    """
    others = 1.0 if others is None else others
    chances = {("valid_call", f"tool_{number:03}"): rate for number, rate in enumerate(rates)}
    chances |= {("long_list", f"tool_{number:03}"): others for number in range(min(3, len(rates)))}
    chances |= {("uses_result", "tool_000"): others, ("text_only", None): others}
    cells = {}
    for name, tool in chances:
        cells.setdefault(CellKey("core", name, False, "converted", None), []).append(
            Case(name, "core", tool=tool)
        )
    sampler = SequentialSampler(cells, Terms(Policy(), "m", CELLS, passes))
    flying, trials, now = [], [], 0.0
    while True:
        while len(flying) < CONCURRENCY and (draw := sampler.take()):
            passed = rng.random() < chances[draw.case.name, draw.case.tool]
            ends = now + rng.expovariate(1 if passed else 1 / failures_take)
            heapq.heappush(flying, (ends, draw, passed))
        if not flying:
            return Results.of(trials, Run(settings={"sequential": True, "cells": CELLS, "passes": passes}))
        now, draw, passed = heapq.heappop(flying)
        trials.append(trial_of(draw, passed))
        sampler.give(draw, Row.of(trials[-1]))


def trial_of(draw, passed):
    return Trial(
        model="m",
        provider="sim",
        dialect="openai-chat",
        simulated=True,
        suite="core",
        case=draw.case.name,
        tool=draw.case.tool,
        repeat=draw.repeat,
        outcome="pass" if passed else "fail",
        modes=() if passed else ("wrong_arguments",),
        requests=2,
        key="",
    )


def decisions(rates, runs, rng, **options):
    """The share of runs that ended in each decision, and the trials that one took."""
    found, sizes = Counter(), []
    for _ in range(runs):
        results = run(rng.sample(rates, len(rates)), rng, **options)
        found[decide(results).verdicts[0].decision] += 1
        sizes.append(len(results.trials))
    return {word: found[word] / runs for word in ("go", "no-go", "undecided")}, mean(sizes)


def comparisons(before, after, pairs, rng, tools=20):
    """The share of pairs of default runs for which compare exits with each code."""
    found = Counter(
        compare(*(run([rate] * tools, rng, others=rate) for rate in (before, after))).exit_code
        for _ in range(pairs)
    )
    return {code: found[code] / pairs for code in (0, 1, 3)}


def show(name, shares, trials):
    print(
        f"  {name}:",
        ", ".join(f"{word} {share:.1%}" for word, share in shares.items()),
        f"; {trials:.0f} trials",
    )


def main():
    rng = random.Random(1)
    print("Every case at one rate")
    for tools in (4, 20, 117):
        for rate in (1.0, 0.98, 0.95, 0.8):
            slow_failures = 10 if rate < 0.9 else 0.1
            others = rate if rate > 0.9 else 1.0  # the hardest case for the gate to get right
            found = decisions([rate] * tools, 400, rng, others=others, failures_take=slow_failures)
            show(f"{tools} tools at {rate:.0%}", *found)
    print("One bad tool among perfect ones")
    for tools, passes in ((20, 2), (117, 2), (117, 1)):
        for rate in (0.0, 1 / 3, 0.5, 0.8):
            found = decisions([rate] + [1.0] * (tools - 1), 400, rng, passes=passes, failures_take=10)
            show(f"1 of {tools} at {rate:.0%}, {passes} passes each", *found)
    print("compare on two default runs with 20 tools: exit codes")
    for before, after in ((1, 1), (0.98, 0.98), (0.9, 0.9), (0.6, 0.6), (1, 0.8), (0.98, 0.65)):
        shares = comparisons(before, after, 1000, rng)
        print(
            f"  {before:.0%} to {after:.0%}:",
            ", ".join(f"{code}: {share:.1%}" for code, share in shares.items()),
        )


if __name__ == "__main__":
    main()
