"""The vendors' own endpoints, and base URLs as people type them."""

import re
from dataclasses import dataclass
from urllib.parse import SplitResult, quote, urlsplit

from ..values import Dialect


@dataclass(frozen=True, slots=True)
class Vendor:
    name: str
    origin: str
    key_env: str


VENDORS = {
    vendor.name: vendor
    for vendor in (
        Vendor("openai", "https://api.openai.com", "OPENAI_API_KEY"),
        Vendor("anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
        Vendor("google", "https://generativelanguage.googleapis.com", "GEMINI_API_KEY"),
        Vendor("openrouter", "https://openrouter.ai", "OPENROUTER_API_KEY"),
        Vendor("mistral", "https://api.mistral.ai", "MISTRAL_API_KEY"),
        Vendor("deepseek", "https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    )
}
HOMES: dict[Dialect, Vendor] = {
    "openai-chat": VENDORS["openai"],
    "openai-responses": VENDORS["openai"],
    "anthropic": VENDORS["anthropic"],
    "gemini": VENDORS["google"],
    "gemini-interactions": VENDORS["google"],
}
OLLAMA_PORT = 11434

# Anyone can own a host under these, so Azure has no default key.
_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
_ROUTE = re.compile(r"/(chat/completions|responses|messages|interactions|models(/[^/]+:\w*enerateContent)?)$")
_VERSION = re.compile(r"v\d+\w*|beta")


class _Exact(str):
    """A base URL cut from a whole route. It gets no version segment, even when it is resolved again."""


def vendor_of(base_url: str) -> Vendor | None:
    url = urlsplit(base_url)
    origin = f"{url.scheme}://{url.hostname}" if url.port in (None, 443) else None
    return next((vendor for vendor in VENDORS.values() if vendor.origin == origin), None)


def provider_of(base_url: str) -> str:
    url = urlsplit(base_url)
    if vendor := vendor_of(base_url):
        return vendor.name
    if (url.hostname or "").endswith(_AZURE_HOSTS):
        return "azure"
    return "ollama" if url.port == OLLAMA_PORT else url.netloc.rpartition("@")[2].lower()


def is_azure(base_url: str) -> bool:
    """Azure OpenAI, also behind another host name."""
    return provider_of(base_url) == "azure" or "/openai/deployments/" in urlsplit(base_url).path


def complete_url(typed: str, dialect: Dialect, model: str) -> str:
    """The URL that a dialect's route is appended to. Raises ValueError, which never quotes the URL."""
    if isinstance(typed, _Exact):
        return typed
    url = _split(typed.strip() or HOMES[dialect].origin)
    path, pasted_route = _ROUTE.subn("", url.path.rstrip("/"))
    query = "&".join(pair for pair in url.query.split("&") if pair != "alt=sse")
    url = url._replace(path=path, query=query, fragment="")
    if "/openai/deployments/" in path and "api-version=" not in query:
        raise ValueError("an Azure deployment's URL needs its ?api-version=... query.")
    completed = _complete_path(url, dialect, model)
    if pasted_route and completed != path and not vendor_of(url.geturl()):
        return _Exact(url.geturl())
    return url._replace(path=completed).geturl()


def _split(typed: str) -> SplitResult:
    try:
        url = urlsplit(typed)
        if (
            url.scheme in ("http", "https")
            and url.hostname
            and url.port != 0
            and not re.search(r"\s|\$\{", typed)
        ):
            return url
    except ValueError:
        pass
    raise ValueError(
        "should be a URL such as https://host/v1 or http://localhost:8000/v1, with no variables."
    )


def _complete_path(url: SplitResult, dialect: Dialect, model: str) -> str:
    path, provider = url.path, provider_of(url.geturl())
    openai = dialect.startswith("openai")
    if provider == "google" and openai:
        return "/v1beta/openai"
    if provider == "openrouter" and path in ("", "/v1"):
        return "/api/v1"
    if provider == "azure" and openai and path in ("", "/openai", "/v1"):
        if not re.search(r"api-version=\d", url.query):
            return "/openai/v1"
        return f"/openai/deployments/{quote(model, safe='')}" if dialect == "openai-chat" else "/openai"
    # An OpenAI-compatible base may go on after its version, as Gemini's /v1beta/openai does.
    segments = path.split("/")
    if "/openai/deployments/" in path or any(map(_VERSION.fullmatch, segments if openai else segments[-1:])):
        return path
    return path + ("/v1beta" if dialect == "gemini" else "/v1")  # Gemini's -latest models are only there
