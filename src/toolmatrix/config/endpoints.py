"""The vendors' own endpoints, and base URLs as people type them."""

import os
import re
from dataclasses import dataclass
from urllib.parse import SplitResult, urlsplit

from ..dialects import facts_of
from ..values import DIALECTS, Cloud, Dialect
from .clouds import CLOUD_ROUTES, cloud_at, cloud_path


@dataclass(frozen=True, slots=True)
class VendorHost:
    name: str
    origin: str
    key_envs: tuple[str, ...]

    @property
    def key_env(self) -> str:
        """The first of its variables that is set, or else the usual one."""
        return next((name for name in self.key_envs if os.environ.get(name)), self.key_envs[0])


VENDORS = {
    vendor.name: vendor
    for vendor in (
        VendorHost("openai", "https://api.openai.com", ("OPENAI_API_KEY",)),
        VendorHost("anthropic", "https://api.anthropic.com", ("ANTHROPIC_API_KEY",)),
        VendorHost(
            "google", "https://generativelanguage.googleapis.com", ("GEMINI_API_KEY", "GOOGLE_API_KEY")
        ),
        VendorHost("openrouter", "https://openrouter.ai", ("OPENROUTER_API_KEY",)),
        VendorHost("mistral", "https://api.mistral.ai", ("MISTRAL_API_KEY",)),
        VendorHost("deepseek", "https://api.deepseek.com", ("DEEPSEEK_API_KEY",)),
    )
}
OLLAMA_PORT = 11434

# What is cut from a URL that was pasted whole.
_ROUTES = (*(facts_of(dialect).route for dialect in DIALECTS), *CLOUD_ROUTES)
_ROUTE = re.compile(f"(?:{'|'.join(_ROUTES)})$")
_VERSION = re.compile(r"v\d+\w*|beta")


class _Exact(str):
    """A base URL cut from a whole route. It gets no version segment, even when it is resolved again."""


def vendor_of(base_url: str) -> VendorHost | None:
    url = urlsplit(base_url)
    origin = f"{url.scheme}://{url.hostname}" if url.port in (None, 443) else None
    return next((vendor for vendor in VENDORS.values() if vendor.origin == origin), None)


def provider_of(base_url: str) -> str:
    url = urlsplit(base_url)
    if vendor := vendor_of(base_url):
        return vendor.name
    if cloud := cloud_at(base_url):
        return cloud
    return "ollama" if url.port == OLLAMA_PORT else url.netloc.rpartition("@")[2].lower()


def complete_url(typed: str, dialect: Dialect, model: str, cloud: Cloud | None) -> str:
    """Find the URL that a dialect's route is appended to. Raises ValueError, which never quotes the URL."""
    if isinstance(typed, _Exact):
        return typed
    url = _split(typed.strip() or VENDORS[facts_of(dialect).vendor].origin)
    path, pasted_route = _ROUTE.subn("", url.path.rstrip("/"))
    if not pasted_route and not (cloud == "azure" and path == "/models"):
        path, pasted_route = re.subn("/models$", "", path)
    query = "&".join(pair for pair in url.query.split("&") if pair != "alt=sse")
    url = url._replace(path=path, query=query, fragment="")
    on_cloud = cloud_path(cloud, url, dialect, model) if cloud else None
    completed = on_cloud or _complete_path(url, dialect)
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


def _complete_path(url: SplitResult, dialect: Dialect) -> str:
    path, provider = url.path, provider_of(url.geturl())
    facts = facts_of(dialect)
    openai = facts.vendor == "openai"
    if provider == "google" and openai:
        return "/v1beta/openai"
    if provider == "openrouter" and path in ("", "/v1"):
        return "/api/v1"
    # An OpenAI-compatible base may go on after its version, as Gemini's /v1beta/openai does.
    segments = path.split("/")
    if any(map(_VERSION.fullmatch, segments if openai else segments[-1:])):
        return path
    return f"{path}/{facts.version}"
