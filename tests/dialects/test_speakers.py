import pytest

from toolmatrix.dialects import encode
from toolmatrix.values import DIALECTS, Model, Request


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(("second", "tells_apart"), [("ann", False), ("bob", True)])
def test_names_that_tell_speakers_apart_are_sent_or_reported(dialect, second, tells_apart):
    messages = [{"role": "user", "name": name, "content": "Hi."} for name in ("ann", second)]
    body, dropped = encode(Model("m", dialect, "m"), Request(messages))
    assert bool(dropped) == (tells_apart and second not in str(body))
    assert (second in str(body)) == (dialect == "openai-chat")


def test_an_images_detail_reaches_responses():
    image = {"type": "image_url", "image_url": {"url": "https://example.com/a.png", "detail": "high"}}
    body, _ = encode(Model("m", "openai-responses", "m"), Request([{"role": "user", "content": [image]}]))
    assert body["input"][0]["content"][0]["detail"] == "high"
