"""Whole runs of 10,000 and 100,000 trials, each in a process of its own: time, memory, disk and loading."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from _setup import CASES, TOOLS, model, server

import toolmatrix as tm


def watch(trials: int, url: str) -> None:
    with TemporaryDirectory() as out:
        start, peak = time.perf_counter(), 0
        child = psutil.Popen([sys.executable, __file__, str(trials), url, out], stdout=subprocess.DEVNULL)
        while child.poll() is None:
            peak = max(peak, child.memory_info().rss)
            time.sleep(0.02)
        seconds, size = time.perf_counter() - start, Path(out, "results.db").stat().st_size
        load = tm.load_results
        start = time.perf_counter()
        rows = load(out).trials
        loading = time.perf_counter() - start
    assert (rows["outcome"] == "pass").sum() == trials
    print(f"{trials:7,} trials: {seconds:5.1f} s, {peak / 1e6:3.0f} MB at the peak,", end=" ")
    print(f"{size / trials / 1000:.2f} kB each on disk, loaded in {loading:.2f} s")


if len(sys.argv) > 1:
    trials, url, out = sys.argv[1:]
    repeats = int(trials) // len(CASES)
    options = {"repeats": repeats, "concurrency": 64, "budget": "none", "out": out}
    tm.run(tm.Plan(tools=TOOLS, models=[model(url)], cases=CASES, **options), progress=False)
else:
    with server() as url:
        for trials in (10_000, 100_000):
            watch(trials, url)
