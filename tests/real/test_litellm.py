"""The audit against a real LiteLLM proxy, set up with the very config that the command prints."""

import secrets

import pytest
from litellm_proxy import litellm
from local_servers import free_port

from toolmatrix.audit import audit_config, audit_gateway
from toolmatrix.config import make_model
from toolmatrix.reading.decision import decide

pytestmark = pytest.mark.real

UPSTREAMS = ("openai", "anthropic", "gemini")
SILENT = "The gateway did not report it."


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    port = free_port()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LITELLM_MASTER_KEY", f"sk-{secrets.token_hex(32)}")
        with litellm(audit_config(port)) as url:
            client = {"dialect": "openai-chat", "base_url": url, "api_key_env": "LITELLM_MASTER_KEY"}
            models = [make_model(name, model=f"audit-{name}", **client) for name in UPSTREAMS]
            return audit_gateway(models, upstream_port=port, out=tmp_path_factory.mktemp("audit"))


@pytest.fixture(scope="module")
def trials(results):
    return results.trials.fillna({"ability": ""}).set_index(["model", "case"]).to_dict("index")


@pytest.mark.parametrize(
    ("alias", "case", "mode", "said"),
    [
        (
            "anthropic",
            "results_after_bad_call",
            "request_rejected",
            "refused the request itself, with HTTP 400",
        ),
        ("gemini", "results_after_bad_call", "request_rejected", "refused the request itself, with HTTP 400"),
        ("anthropic", "strict", "option_dropped", SILENT),
        ("gemini", "strict", "option_dropped", SILENT),
        ("gemini", "schema_additionalProperties", "schema_altered", "additionalProperties false was removed"),
        ("gemini", "schema_multipleOf", "schema_altered", "multipleOf 5 was removed"),
        ("gemini", "schema_integer_enum", "schema_altered", "enum [10,20,50] was removed"),
        ("gemini", "schema_oneOf", "schema_altered", "value.oneOf"),
        ("anthropic", "stream_cut", "unfinished_stream", "ended as 'stop'"),
        ("gemini", "finish_malformed", "provider_rejected_call", "MALFORMED_FUNCTION_CALL ended as 'stop'"),
        ("anthropic", "status_overloaded", "bad_envelope", "529 came back as 500"),
        ("anthropic", "status_retry_after", "bad_envelope", "llm_provider-retry-after"),
    ],
)
def test_its_known_faults_are_found(trials, alias, case, mode, said):
    trial = trials[alias, case]
    assert (trial["outcome"], trial["modes"], trial["blame"], trial["ability"]) == (
        "fail",
        [mode],
        "endpoint",
        "",
    )
    assert said in trial["reason"]


def test_geminis_missing_switch_is_a_condition_that_went_unreported(trials):
    trial = trials["gemini", "parallel_off"]
    assert (trial["modes"], trial["ability"]) == (["option_dropped"], "parallel_off")
    assert trial["reason"].endswith(SILENT)


@pytest.mark.parametrize("alias", UPSTREAMS)
def test_what_it_maps_correctly_is_not_accused(trials, alias):
    for case in ("choice_none", "choice_required", "choice_named", "stream_indexes", "schema_ref"):
        assert trials[alias, case]["outcome"] == "pass", trials[alias, case]["reason"]


def test_the_audit_finishes_with_a_no_go(results):
    assert not results.run.stopped
    assert "error" not in set(results.trials["outcome"])
    assert decide(results).exit_code == 1
