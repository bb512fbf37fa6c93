"""Reasoning state and call ids that the simulator can recognise later without remembering them."""

from base64 import b64encode, urlsafe_b64decode

from .values import Call, Conversation, digest

_SEAL = len(digest())
_MARK = 8


def decode(signature: str) -> bytes:
    """Google's SDK sends standard base64 back in the URL-safe alphabet. This reads both."""
    try:
        return urlsafe_b64decode(signature)
    except ValueError:
        return b""


def sign(issuer: str, payload: bytes) -> str:
    return b64encode(payload + digest(issuer, payload)).decode()


def verify(issuer: str, signature: str) -> bytes | None:
    """The payload, unless the signature was altered or is someone else's."""
    data = decode(signature)
    payload, seal = data[:-_SEAL], data[-_SEAL:]
    return payload if seal == digest(issuer, payload) else None


def marked_id(conversation: Conversation, stem: str) -> str:
    """An id that shows its call to have come with reasoning state."""
    return stem + digest(conversation.dialect, conversation.model, stem).hex()[:_MARK]


def call_without_its_state(conversation: Conversation) -> Call | None:
    """A call that this model made since the prompt, and that came back without its reasoning state."""
    for turn in conversation.since_prompt:
        for call in turn.calls:
            if not turn.state and call.id and call.id == marked_id(conversation, call.id[:-_MARK]):
                return call
    return None
