"""What an error's words mean. The status alone misleads: spent credit is a 429, and a bad Gemini key a 400.

The first row that fits decides. Its pattern is sought in the whole error, codes included, as lower-case JSON.
Words with no source are from recorded traffic or public bug reports, or say the same in other words.
"""

import re
from collections.abc import Container
from typing import NamedTuple

from ..values import Cause, ModeName


class Meaning(NamedTuple):
    statuses: Container[int]
    failure: ModeName
    pattern: str
    cause: Cause | None = None


_CLIENT = range(400, 500)
_ANY = range(400, 600)
_REQUEST = (400, 404, 413, 416, 422)
_REQUEST_OR_500 = (*_REQUEST, 500)  # local servers and gateways answer 500 to a request that they refuse
_CAP = r"max_?(completion_|output_?|new_)?tokens"
_FUNDS = r"(credits?|balance|funds|allowance)\b"
_SPENT = r"(exhausted|depleted|used up|run out|spent|insufficient|not enough|too low)"
# In quotes, such a word is the name of a field.
_FILTER = (
    r"\b(safety|moderation|guardrails?|content.filter(s|ing)?|responsible ai|acceptable use"
    r"|(content|usage|community) (polic(y|ies)|guidelines|rules))\b(?![\\'`])"
)
_BLOCKED = r"\b(block|reject|flagg|filtered|declin|stopped|withheld|violat|trigger|interven|not pass)"
_TOOL_USE = r"(tool|function)[ -](use|usage|call(s|ing)?|selection)\b(?![ _.](id|name|arg|param|field))"


def _code(*codes: str) -> str:
    """A pattern for an error with one of these codes, where the word alone would be too common."""
    return rf'"(code|error_code|status|type)":"?({"|".join(codes)})\b'


# fmt: off
_MEANINGS = [
    # The provider discarded its own model's call.
    Meaning(_ANY, "provider_rejected_call",
            r"tool_use_failed|output_parse_failed|malformed_(function_call|tool_(use|call))"
            r"|unexpected_tool_call|too_many_tool_calls"),
    # llama.cpp and Ollama answer 500 to what they cannot parse, be it our request or their model's call.
    Meaning((500,), "request_rejected", r"failed to parse tools|json schema conversion failed",
            "tool_schema"),
    Meaning((500,), "request_rejected",
            r"failed to parse (messages|tool call arguments)|requires --jinja|jinja exception|raise_exception"
            r"|roles must alternate|system message must be|input is not supported"),
    Meaning((500,), "provider_rejected_call", r'"failed to parse|error parsing tool call'),

    # Claude names the tool that changed under a signature, which is no complaint about its schema.
    Meaning(_REQUEST, "reasoning_state_lost",
            r"bound to a different conversation|invalid .?(signature|data).? in .?(redacted_)?thinking"),
    # A complaint that names tool_choice is a refusal of it, unless the tools are what is wrong.
    Meaning(_REQUEST, "request_rejected",
            r"tool.?choice.{0,60}(only (allowed|be specified)|must be specified with|not found in)"),
    Meaning(_REQUEST, "forced_call_refused", r'"param":"tool_choice', "tool_choice"),
    # A complaint about a schema quotes the user's own words, which may be any of those below.
    Meaning(_REQUEST, "request_rejected",
            r"invalid schema for (?!response_format)|input_schema|function_?declarations\W\d|\btools\W\d"
            r'|invalid_function_parameters|"body","tools"',
            "tool_schema"),

    # The account. OpenAI and Groq refuse for good a request that is larger than a minute's tokens.
    Meaning((413, 429), "rate_limited", r"request too large.{0,300}(per min|tpm)", "too_large"),
    # Alibaba codes its limit per minute as spent quota: https://github.com/can1357/oh-my-pi/issues/8496
    Meaning((429,), "rate_limited", r"#token-limit|throttling\.(rate|allocation)quota"),
    # Gemini lists a day's quota and a minute's together, when both are spent.
    Meaning((429,), "quota_exhausted", r"per[- _]?day"),
    # A limit that soon lifts is no spent quota, whatever its name. Scaleway says "insufficient quota":
    # https://github.com/LibreChat-AI/agents/issues/357
    Meaning((403, 429), "rate_limited",
            r"(per[- _]?|/ ?)(minute|second|min\b|sec\b)|\b(rpm|tpm|qps)\b|concurren"),
    Meaning(_ANY, "quota_exhausted",
            r"insufficient[_ ](quota|balance|credits|funds)|credit.balance|billing_(error|hard|not_active)"
            r"|(spend|usage)_limit_(exceeded|reached)|(spend|spending|usage) (limit|cap)|arrearage"
            r"|all available credits|credits are depleted|balance is (insufficient|too low)|余额不足"
            r"|payment.required|billing_(required|unavailable)|enable billing|exceeded_current_quota_error"
            r"|budget_exceeded|budget has been exceeded|key limit exceeded"),
    # quota_exceeded is Gemini's daily one: https://ai.google.dev/gemini-api/docs/api-errors
    # The numbers are Z.ai's for a spent balance or plan, as pydantic-ai's _model_errors.py lists them.
    Meaning((429,), "quota_exhausted", _code("quota_exceeded", "1113", "130[89]", "131[01]")),
    Meaning(_REQUEST_OR_500, "auth_failed",
            r"api_key_invalid|(invalid|incorrect).api.key|api key (not valid|expired|is invalid)"),
    # The key is good, and the account may not do this. The codes are from the anthropic SDK's types/shared
    # and from Gemini's page above.
    Meaning(_CLIENT, "auth_failed",
            r"workspace.id.{0,20}is required|organization_(on_hold|type_not_supported)|inference_geo_required"
            r"|parent_organization_required|cmek_(key_disabled|not_approved)|failed_precondition"
            r"|(organization|account|project|workspace) (has been|is|was) "
            r"(disabled|suspended|deactivated|archived|restricted|on hold|blocked|banned)"
            r"|organization must be verified"
            r"|location is not supported|unsupported_country|not available in your (country|region)"
            r"|token (has |is )?expired|expired.?token"),

    # A filter. The bare codes are Gemini's, 1301 is Z.ai's, and new_sensitive MiniMax's.
    Meaning((400, 403, 422, 451), "refusal",
            r"\bcontent_filter|content.(management.)?policy|(bio|cyber)_policy|policy_violation"
            r"|data_?inspection_?failed|content exists risk|was flagged|usage policy|considered high risk"),
    Meaning(_ANY, "refusal", r"new_sensitive"),
    Meaning(_ANY, "refusal",
            _code("safety", "recitation", "language", "spii", "blocklist", "prohibited_content",
                  "content_blocked", r"image_(safety|prohibited_content|recitation)", "1301")),

    Meaning(_REQUEST, "request_rejected",
            r"model(?: ['`][^'`]{0,200}['`])? (?:(?:does )?not exist|not found)|model_not_found"
            r"|(?:invalid|unknown|no such) model\b|not a valid model|supported api model names"
            r"|model identifier is invalid|unexpected model name|deploymentnotfound"
            r'|"model: |models/\S{1,200} is not found|unable to access model',
            "unknown_model"),
    Meaning(_REQUEST, "request_rejected",
            r"function tools.{0,200}(not supported|/responses)|only supported in v1/responses",
            "no_chat_tools"),

    Meaning(_REQUEST, "truncated", r"output limit was reached"),
    Meaning(_REQUEST_OR_500, "request_rejected",
            rf"{_CAP}.{{0,40}}(too large|less than or equal|must be (<=|at most|between)|above max|exceed"
            rf"|cannot be greater|supported range)|{_CAP}: \d+ >|range of {_CAP}",
            "output_cap"),
    Meaning(_REQUEST_OR_500, "request_rejected",
            r"context_length_exceeded|exceed_context|maximum (context|prompt) length|request_too_large"
            r"|(prompt|input) is too long|exceeds? (the )?(model.?s? )?(available )?context"
            r"|range of input length|request body too large"
            r"|number of tokens allowed|reduce the length of the messages|greater than the context length"
            r"|context window exceeds|exceeded model token limit|prompt token count.{0,30}exceeds",
            "too_large"),

    Meaning((*_REQUEST_OR_500, 501), "forced_call_refused",
            r"tool.?choice|forces tool use|forced (tool|function)|function.?calling.?(config|mode)"
            r"|allowed.?function.?names|allowed_tools",
            "tool_choice"),

    # The history.
    Meaning(_ANY, "reasoning_state_lost", r"missing_thought_signature"),
    Meaning(_REQUEST, "reasoning_state_lost",
            r"thought.?signature|thought.? step"
            r"|invalid_encrypted_content|encrypted.content.{0,80}(verified|decrypted)|without its required"
            r"|item with id .?rs_|invalid .?signature.? in|thinking\.signature"
            r"|thinking.{0,80}cannot be modified|expected .?thinking|must start with a thinking block"
            r"|(reasoning_content|reasoning_details|thinking).{0,80}passed back"
            r"|reasoning_content.{0,20}missing|missing.{0,20}reasoning_content"),
    Meaning(_REQUEST_OR_500, "invalid_call_id",
            r"ids must be unique|tool call ids? (was|must|has to|should)|duplicate.{0,30}(call|tool_use).?id"
            r"|(tool_use\.id|tool_use_id|call_id|tool_calls\W+\d+\W+id)\W{1,4}(string|empty|must|should)"
            r"|duplicate item found|invalid .input\[\d+\]\.id"),
    Meaning(_REQUEST, "unpaired_result",
            r"must be a response to|no tool call found|unexpected .?tool_use_id|unexpected tool call id"
            r"|unexpected role .tool|function response turn comes immediately|tool_call_id.{0,80}not found"
            r"|must have a single result"),
    Meaning(_REQUEST, "unpaired_call",
            r"must be followed by tool messages|no tool output found|without .?tool_result"
            r"|number of function response|same number of function calls"
            r"|function call turn comes immediately"),

    # Looser words for a schema, now that nothing else fits.
    Meaning(_REQUEST, "request_rejected", r"response_format|output_config|response_?schema"),
    Meaning(_REQUEST, "request_rejected",
            r"schema|properties|function_?declarations|(function|tool)\W+parameters|strict tools",
            "tool_schema"),
    Meaning((413,), "request_rejected", r"", "too_large"),
    Meaning((400, 403, 500, 503), "rate_limited", r"rate.?limit(_error|_exceeded| reached| exceeded)"),
    Meaning((400,), "upstream_error", r"overloaded"),

    # Everyday words come last. They do not count in a complaint about a field, which may quote the user.
    Meaning(_REQUEST, "request_rejected",
            r""", ?\\*['"]input\\*['"]:|input_value=|(invalid|unknown|unsupported) (safety|guardrail)"""),
    Meaning((*_REQUEST_OR_500, 501), "forced_call_refused",
            r"\bforc(e|ed|ing) (\w+ ){0,5}(tool|function)s?\b"
            rf"|(?<!missing )\b(required|requiring|mandatory|named|specific) (an? )?{_TOOL_USE}"
            rf"|{_TOOL_USE} (cannot be (forced|required)|(mode|set to) \W*(required|any)\b)"
            r"|only \W*auto\W* (tool|function)",
            "tool_choice"),
    Meaning((400, 403, 422, 451, 500), "refusal",
            rf"{_BLOCKED}.{{0,60}}{_FILTER}|{_FILTER}.{{0,60}}{_BLOCKED}|for safety reasons"
            r"|(moderation|guardrail|safety)_(block|interven|violat)|sensitive_?(words|content)_?detected"
            r"|(inappropriate|sensitive|harmful|unsafe|prohibited) (content|words)|敏感"
            r"|(blocked|flagged).{0,30}(prohibited_content|harmful|unsafe|inappropriate)"),
    Meaning((429,), "rate_limited", r"(retry|try again|resets?) (in|after) [\d.]+ ?(ms|s|seconds?)\b"),
    Meaning(_ANY, "quota_exhausted",
            rf"\b(out of|no|not (have )?enough|insufficient|used (up|all)|exhausted) (\w+ ){{0,3}}{_FUNDS}"
            rf"|\b({_FUNDS}|quota)( \w+){{0,3}} {_SPENT}|(credits?|balance|quota)_(exhausted|depleted)"
            r"|out of quota|insufficient_\w+_quota|credit limit|(payment|account) is (overdue|past due)"
            r"|(daily|weekly|monthly)[ _](\w+[ _]){0,2}(quota|limit|cap|budget|allowance|allocation)"
            r"|(calls|requests|tokens) ?(per|/) ?(day|week|month)"
            r"|(quota|limit) for (this|the) (day|week|month)"),
    # Under 429 these words alone may be a minute's quota.
    Meaning((400, 403), "quota_exhausted", r"quota (\w+ ){0,2}exceeded|exceeded (\w+ ){0,2}quota"),
]
# fmt: on

_STATUSES: dict[int, ModeName] = {
    401: "auth_failed",
    402: "quota_exhausted",
    403: "auth_failed",
    407: "auth_failed",
    408: "timeout",
    409: "upstream_error",
    424: "upstream_error",
    429: "rate_limited",
    498: "upstream_error",  # Groq is out of capacity
    499: "upstream_error",  # Gemini cancelled the request
    504: "timeout",
}

# The status that an error's words stand for, when it came inside a 200 and names none.
_IMPLIED_STATUSES = [
    (429, r"\bqps\b|throttl"),
    (429, r"rate.?limit|resource_exhausted|slow_down|too.many.requests|insufficient_quota|quota_exceeded"),
    (402, r"billing_error"),
    (401, r"authentication|unauthenticated|unauthorized|permission_(error|denied)|login fail"),
    (400, r"invalid.(request|argument|prompt|param)|not_found|exceed_context|context_length|_policy|_filter"),
    (400, r"parameter_unknown|failed_precondition|out_of_range"),
    (504, r"timeout_error|deadline_exceeded"),
]


def meaning_of(status: int, words: str) -> Meaning:
    for meaning in _MEANINGS:
        if status in meaning.statuses and re.search(meaning.pattern, words):
            return meaning
    usual: ModeName = "request_rejected" if status in _CLIENT else "upstream_error"
    return Meaning((status,), _STATUSES.get(status, usual), "")


def implied_status(words: str) -> int:
    return next((status for status, pattern in _IMPLIED_STATUSES if re.search(pattern, words)), 500)
