"""The frozen values that every other layer passes around."""

from .cases import Case, CaseTurn, Expected, LoggedStep, Mismatch, StandInResult, Wording
from .errors import InputError, LoopFailed, NothingHappened, ToolmatrixError
from .limits import Limits
from .logs import LoggedConversation
from .mode_names import ModeName
from .models import DIALECTS, TARGETS, Abilities, Cloud, Dialect, Model, Price, SignIn, SignInKind, Target
from .modes import MODES, OUTAGES, TEN_MODES, Blame, Mode
from .sequences import distinct
from .tools import Finding, Json, Level, Schema, Tool, ToolList, digest
from .trials import Agreement, Evidence, Outcome, Row, Run, Trial
from .turns import CallResult, Exchange, Turn, is_outage
from .wire import AUTO, Call, Cause, Choice, Dropped, Message, Reply, Request, Usage

__all__ = [
    "AUTO",
    "DIALECTS",
    "MODES",
    "OUTAGES",
    "TARGETS",
    "TEN_MODES",
    "Abilities",
    "Agreement",
    "Blame",
    "Call",
    "CallResult",
    "Case",
    "CaseTurn",
    "Cause",
    "Choice",
    "Cloud",
    "Dialect",
    "Dropped",
    "Evidence",
    "Exchange",
    "Expected",
    "Finding",
    "InputError",
    "Json",
    "Level",
    "Limits",
    "LoggedConversation",
    "LoggedStep",
    "LoopFailed",
    "Message",
    "Mismatch",
    "Mode",
    "ModeName",
    "Model",
    "NothingHappened",
    "Outcome",
    "Price",
    "Reply",
    "Request",
    "Row",
    "Run",
    "Schema",
    "SignIn",
    "SignInKind",
    "StandInResult",
    "Target",
    "Tool",
    "ToolList",
    "ToolmatrixError",
    "Trial",
    "Turn",
    "Usage",
    "Wording",
    "digest",
    "distinct",
    "is_outage",
]
