"""Requests that a vendor's own API accepted are accepted, except where its newest models differ."""

import gzip
import json
from collections import Counter

import pytest
from simulator.bodies import CHAT, CLAUDE, GEMINI, INTERACTIONS, RESPONSES, post, request

from toolmatrix.simulator import Simulator


def exemption(record, message):
    """Each needs the refusal to match something in the record that explains it."""
    body, model = record["request"], record["model"]
    if (
        body.keys() & {"previous_response_id", "conversation", "previous_interaction_id"}
        and "not found" in message
    ):
        return "history held by the vendor"
    if "temperature" in message and model.startswith(("gpt-4", "claude-haiku-4-5", "claude-sonnet-4-6")):
        return "sampling on an older model"
    if "missing a thought_signature" in message and model.startswith("gemini-2"):
        return "no signature on Gemini 2"
    if "ids must be unique" in message and model == "claude-sonnet-4-5":
        return "a repeated id, documented as refused"
    return f"{record['id']}: {message}"


@pytest.mark.parametrize(
    ("dialect", "vendor", "accepted", "exempt"),
    [
        (CHAT, "openai", 232, {}),
        (RESPONSES, "openai", 248, {"history held by the vendor": 11, "sampling on an older model": 17}),
        (
            CLAUDE,
            "anthropic",
            399,
            {"sampling on an older model": 62, "a repeated id, documented as refused": 2},
        ),
        (GEMINI, "google", 445, {"no signature on Gemini 2": 11}),
        (INTERACTIONS, "google", 3, {"history held by the vendor": 2}),
    ],
)
def test_recorded_requests_are_accepted(corpus, dialect, vendor, accepted, exempt):
    with gzip.open(corpus / "wire" / f"{dialect}.jsonl.gz", "rt", encoding="utf-8") as lines:
        records = [r for r in map(json.loads, lines) if (r["vendor"], r["status"]) == (vendor, 200)]
    outcomes = Counter()
    with Simulator(any_model=True, verify_signatures=False) as sim:
        for record in records:
            path, _ = request(dialect, stream=record["stream"])
            response = post(sim.url, path, record["request"], {"anthropic-version": "2023-06-01"})
            outcomes[
                "accepted" if response.status == 200 else exemption(record, response.json["error"]["message"])
            ] += 1
    assert outcomes == {"accepted": accepted, **exempt}
