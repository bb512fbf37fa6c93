"""What the panel can do: the Python spelling of every click."""

import threading
from collections.abc import Callable, Collection
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from traitlets import HasTraits, Instance, Int, Unicode, observe, validate

from ..config import redactor_for
from ..config.redaction import Redactor
from ..loading import parse_tools, save_case
from ..loading.logs import read_conversations
from ..matrix.estimate import OverBudget
from ..matrix.plan import Plan
from ..matrix.replay.steps import Log
from ..matrix.resuming import plan_of, stored_runs
from ..reading.results import Results, load_results
from ..reading.views import cell_trials, tool_trials
from ..report import write_report
from ..values import Case, InputError, Run, Tool, ToolmatrixError
from .aliases import AliasFile
from .command import command_for
from .job import BackgroundJob, Progress, in_background, matrix_of
from .memory import Memory
from .new_cases import from_exchange, from_step
from .one_off import culprit_of, logged_case, play_once
from .own_plans import is_in, latest_run_of, own_matrix
from .quoting import quoting
from .state import State, state_of

if TYPE_CHECKING:
    from ..matrix.cells import Matrix

_FAILURES_FIRST = {"fail": 0, "error": 1, "pass": 2, "skip": 3}


class Bench(HasTraits):
    """Pick, run and inspect. The views draw these traits, and the bench knows nothing of them."""

    state = Instance(State)
    results = Instance(Results, allow_none=True)  # so far, while a run is going
    progress = Instance(Progress, allow_none=True)  # None when nothing runs
    cell = Instance(tuple, allow_none=True)  # suite, case and model, or tool and model
    trial = Int(None, allow_none=True)  # the id of the one that is open
    replies = Instance(Results, allow_none=True)  # to the playground's last prompt
    error = Unicode()  # why the last run failed

    def __init__(self, plan: Plan | None = None, memory: Memory | None = None) -> None:
        self.given = plan or Plan(models="sim")
        self._memory = memory
        super().__init__(state=(memory and memory.recall(self.given)) or state_of(self.given))
        self._changing = threading.RLock()  # clicks and edits to files come on different threads
        self._job: BackgroundJob | None = None
        self._ended: Future[None] | None = None
        self._shown_for: State | None = None  # what was picked when `results` were run or opened

    # Picking

    @property
    def plan(self) -> Plan:
        """What is picked. Set it, and the panel follows."""
        return self.state.plan

    @plan.setter
    def plan(self, plan: Plan) -> None:
        self._update(lambda state: state.with_plan(plan))

    @property
    def tools(self) -> tuple[Tool, ...]:
        return self.state.tools

    def change(self, **fields: Any) -> None:
        """Set some fields of the plan."""
        self._update(lambda state: state.with_plan(state.plan.but(**fields)))

    def reset(self, plan: Plan | None = None) -> None:
        """Forget every pick, and start again from this plan, or from the one that the panel was given."""
        state = state_of(plan or self.given)
        self.given = plan or self.given
        self._update(lambda _: state)

    def refresh(self) -> State:
        """Take in any edit to the files that the plan names."""
        return self._update(State.fresh)

    def load_tools(self, *sources: Any) -> None:
        """Offer these in place of the loaded tools. It takes what `toolmatrix.load_tools` takes."""
        if not self.plan.but(tools=sources).tools:
            raise InputError("Say where the tools are: a file, a folder, module:name or mcp:command.")
        self._update(lambda state: state.with_sources(sources))

    def pick_tools(self, names: Collection[str]) -> None:
        self._update(lambda state: state.with_ticked([names] if isinstance(names, str) else names))

    def paste_tools(self, text: str) -> None:
        """Add the tools in this JSON or YAML, and pick them. Each replaces any tool of its name."""
        self._update(lambda state: state.with_pasted(parse_tools(text)))

    def add_model(self, alias: str, **fields: Any) -> None:
        """Save an alias to the config, and pick it. `fields` are those of an entry in toolmatrix.yaml."""
        picked = self.plan.models or [model.alias for model in self.plan.aliases]
        AliasFile(self.plan.config).add(alias, fields)
        self.change(models=[*picked, alias])

    def correct_model(self, alias: str, **fields: Any) -> None:
        """Set some fields of an alias in the config. None takes a field out."""
        AliasFile(self.plan.config).correct(alias, fields)
        self.refresh()

    def remove_model(self, alias: str) -> None:
        """Take an alias out of the config. If no other model is picked, the simulated ones are."""
        plan = self.plan
        others = [model for model in plan.models or plan.settings.models if model != alias]
        AliasFile(plan.config).remove(alias)
        self.change(models=others or "sim", baseline=None if plan.baseline == alias else plan.baseline)

    def estimate(self) -> str:
        """Say what a run would send, to whom, and what it would cost. Nothing is sent."""
        return matrix_of(self.refresh().new_run()).summary()

    def command(self) -> str:
        """Give the command line that runs the same plan. It may write the picked tools to `plan.out`."""
        return command_for(self.refresh().plan).line

    # Running

    def start(self) -> None:
        """Begin a new run, and return at once."""
        plan = self.refresh().new_run()
        self._launch(lambda: matrix_of(plan))

    def resume(self, run: int | None = None) -> None:
        """Go on with a run in `plan.out`, under its own plan, and return at once.

        By default it is the open run, or else the latest unfinished one, or else the latest.
        """
        state = self.refresh()
        runs = {each.id: each for each in stored_runs(state.plan.out)}
        if run is None:
            run = offered.id if (offered := self.resumable()) else max(runs, default=None)
        if run not in runs:
            raise InputError(f"{state.plan.out} has no such run to resume.")
        self._launch(lambda: own_matrix(runs[run], state))

    def resumable(self) -> Run | None:
        """Find the run that Resume is for: the open one, or with none open the latest unfinished one."""
        results = self.results
        if not results:
            return next(reversed(self.unfinished()), None)
        if results.run.kind != "matrix" or not is_in(results, self.plan.out):
            return None
        return results.run if results.run.stopped or (results.trials["outcome"] == "error").any() else None

    def unfinished(self) -> list[Run]:
        """List the runs in `plan.out` that were stopped or killed, or ran out of budget."""
        return [run for run in stored_runs(self.plan.out) if run.stopped]

    def stop(self) -> None:
        """Stop the run. Every finished trial is kept."""
        if self._job:
            self._job.stop()

    def wait(self) -> Results:
        """Give the results, once the run has ended. Interrupting the kernel stops it."""
        try:
            while self._ended and wait([self._ended], 0.2).not_done:  # short waits can be interrupted
                pass
        except KeyboardInterrupt:
            self.stop()
            raise
        if self._ended:
            self._ended.result()
        return self._need_results()

    def ensure_results(self) -> Results:
        """Give results for what is picked. It runs the plan only if `plan.out` holds no run of it yet."""
        self.ensure_started()
        return self.wait()

    def ensure_started(self, announce: Callable[[str], object] = lambda estimate: None) -> None:
        """As `ensure_results`, but return at once. `announce` gets the estimate before anything is sent."""
        state = self.refresh()
        if self.progress or self._shown_for == state:
            return
        plan = state.new_run().but(resume=state.plan.resume, run_id=state.plan.run_id)
        matrix = matrix_of(plan)
        if not plan.resume and (run := latest_run_of(matrix)):
            self.open(plan.out, run.id)
            write_report(self._need_results())  # the one in the folder may be another run's
        else:
            announce(matrix.summary())
            self._launch(lambda: matrix)

    # Inspecting

    @property
    def trials(self) -> pd.DataFrame:
        """One row for each trial."""
        return self._need_results().trials

    @property
    def cell_trials(self) -> pd.DataFrame:
        """The trials of the chosen cell: failures first, then outages."""
        results = self._need_results()
        match self.cell:
            case (suite, case, model):
                trials = cell_trials(results, suite, case, model)
            case (tool, model):
                trials = tool_trials(results, tool, model)
            case _:
                trials = results.trials.head(0)
        return trials.sort_values("outcome", key=lambda each: each.map(_FAILURES_FIRST), kind="stable")

    def open(self, folder: str | Path, run: int | None = None) -> None:
        """Show stored results: the latest run in the folder, or the one with that id."""
        self._need_idle()
        self.results = load_results(folder, run)
        self.error, self._shown_for, self._ended = "", self.state, None

    def pick_cell(self, suite: str, case: str, model: str) -> None:
        """List a case's trials on a model, and open the first."""
        self._open_cell(suite, case, model)

    def pick_tool_cell(self, tool: str, model: str) -> None:
        """List a tool's trials on a model, and open the first."""
        self._open_cell(tool, model)

    def shrink(self) -> str:
        """Find the part of a schema for which the open trial's request was rejected. It sends requests."""
        results, trial = self._need_results(), self._open_trial()
        if not is_in(results, self.plan.out):  # results from elsewhere must not say where a key is sent
            raise InputError("Shrink sends requests, so it is only for runs in your own results folder.")
        return self._redactor().text(culprit_of(own_matrix(results.run, self.refresh()), trial))

    def save_step(self, path: str | Path = "cases.yaml") -> str:
        """Add the open replayed step to a case file, expecting what the log did. Returns its id."""
        results, trial = self._need_results(), self._open_trial()
        if pd.isna(trial["conversation"]):
            raise InputError("The open trial is no replayed step.")
        plan = plan_of(results.run, self.plan.out)
        log = Log(read_conversations(plan.logs), plan.catalogue if plan.tools else ())
        return self._save(path, self._redactor().value(from_step(logged_case(log, trial), self.tools)))

    # The playground

    def ask(self, prompt: str) -> Results:
        """Send the prompt, with the picked tools, to every picked model. No real handler runs."""
        self.replies = None  # so that a refused prompt leaves no older one to be saved in its place
        if not prompt.strip():
            raise InputError("Type a prompt first.")
        case, plan = (
            Case("prompt", "playground", ({"role": "user", "content": prompt},)),
            self.refresh().new_run(),
        )
        # In a store of its own, so that it never becomes the latest run for export and compare.
        self.replies = replies = play_once(plan, case, Path(plan.out) / "playground")
        return replies

    def save_case(self, model: str, path: str | Path = "cases.yaml", *, trial: int | None = None) -> str:
        """Add the last prompt to a case file, expecting the calls that this model made. Returns its id.

        `trial` picks one of the model's replies, where it gave several.
        """
        if not self.replies:
            raise InputError("Send a prompt first.")
        trials = self.replies.trials
        valid = trials["id"][(trials["model"] == model) & (trials["outcome"] == "pass")]
        if trial is not None:
            valid = valid[valid == trial]
        if valid.empty:
            raise InputError(f"The playground has no valid reply from {model}, so no case can expect it.")
        return self._save(path, from_exchange(self.replies.evidence(valid.iloc[0]), self.tools))

    # Showing

    def in_words(self, error: Exception) -> str:
        """Word an error for the panel, with no secret in it."""
        if isinstance(error, OverBudget):
            return (
                f"This needs about {error.paid.tokens:,} tokens, and the budget is {error.budget:,}. "
                f"Pick fewer models or tools, or set Budget in tokens to {error.enough} under More options."
            )
        text = str(error) if isinstance(error, ToolmatrixError) else f"{type(error).__name__}: {error}"
        return self._redactor().text(text)

    @observe("state")
    def _follow_state(self, change: Any) -> None:
        self.error = ""  # it was about other picks
        if self.results and change.old.options.show_text != change.new.options.show_text:
            self.results = quoting(self.results, self.plan.show_text)
        if self._memory:
            self._memory.keep(self.given, change.new, self._redactor())

    @validate("results")
    def _quote_as_picked(self, proposal: Any) -> Results | None:
        return proposal.value and quoting(proposal.value, self.plan.show_text)

    @observe("results")
    def _close_cell(self, change: Any) -> None:
        old, new = (each and (each.folder, each.run.id) for each in (change.old or None, change.new))
        if old != new:
            self.cell = self.trial = None

    def _update(self, change: Callable[[State], State]) -> State:
        with self._changing:
            self.state = state = change(self.state)
        return state

    def _save(self, path: str | Path, case: Case) -> str:
        name = save_case(path, case)
        self.refresh()  # the plan may name that file
        return name

    def _open_cell(self, *cell: str) -> None:
        self.cell = cell
        self.trial = next(map(int, self.cell_trials["id"]), None)

    def _open_trial(self) -> Any:
        found = self.trials[self.trials["id"] == self.trial]
        if found.empty:
            raise InputError("Open a trial first.")
        return found.iloc[0]

    def _launch(self, lay_out: Callable[[], "Matrix"]) -> None:
        self._need_idle()
        self.error, self.progress, self._shown_for = "", Progress(), None
        self._job, picked = (job := BackgroundJob()), self.state
        self._ended = in_background(lambda: self._play(job, lay_out, picked))

    def _play(self, job: BackgroundJob, lay_out: Callable[[], "Matrix"], picked: State) -> None:
        def show(results: Results, progress: Progress) -> None:
            self.results, self.progress = results, progress

        try:
            self.results, self._shown_for = job.play(lay_out(), show), picked
            write_report(self._need_results())
        except Exception as error:
            self.error = self.in_words(error)
            raise
        finally:
            self.progress = None

    def _need_idle(self) -> None:
        if self.progress:
            raise InputError("A run is going. Wait for it, or stop it.")

    def _need_results(self) -> Results:
        if not self.results:
            raise InputError("There are no results yet. Start a run, or open a stored one.")
        return self.results

    def _redactor(self) -> Redactor:
        with suppress(InputError):  # the config itself may be what is wrong
            return redactor_for(self.plan.aliases, self.plan.settings.redact)
        return redactor_for()
