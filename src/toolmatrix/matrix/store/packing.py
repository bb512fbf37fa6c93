"""Evidence as it is stored: redacted, without what many trials share, and compressed against a like one."""

import hashlib
import sqlite3
from functools import lru_cache
from typing import Any, NamedTuple

from zstandard import DICT_TYPE_RAWCONTENT, ZstdCompressionDict, ZstdCompressor

from ...config.redaction import Redactor, ToolFacts
from ...dialects import echoes
from ...values import Evidence, Exchange, Json, Trial
from ...values.jsontext import dumps
from .redacting import clean_trial, trial_texts
from .streams import joined_pieces

KEPT_SAMPLES = 128
KEPT_MESSAGES = 4096  # for each tool list


class Packed(NamedTuple):
    trial: Trial
    sample: str  # the digest of the evidence that `data` was compressed against
    data: bytes


class _ToolList(NamedTuple):
    digest: str
    facts: ToolFacts
    clean_messages: set[int]  # the hashes of those that were scanned beside these tools, and held nothing


class Packer:
    """Remembers what it has put in the `shared` table, so it is of no use after a rollback."""

    def __init__(self, db: sqlite3.Connection, redactor: Redactor) -> None:
        self._db, self._redactor = db, redactor
        self._samples: dict[tuple[object, ...], tuple[str, ZstdCompressor]] = {}
        self._tool_list = lru_cache(KEPT_SAMPLES)(self._share_tool_list)
        self._echo = lru_cache(echoes.KEPT)(self._share_echo)
        self._compressor = ZstdCompressor(write_checksum=True)

    def pack(self, trial: Trial, evidence: Evidence) -> Packed:
        exchanges = [self._exchange(each) for each in evidence.exchanges]
        data = dumps(_fields(evidence) | {"exchanges": exchanges})
        streams = [joined_pieces(_without_echo(each)) for each in exchanges]
        tools = self._tool_list(evidence.exchanges[0].tools if evidence.exchanges else "")
        if self._suspects(data + dumps([trial_texts(trial), streams]), tools):
            trial, clean = clean_trial(self._redactor, trial, evidence, streams, tools.facts)
            data = dumps(_fields(clean) | {"exchanges": [self._exchange(each) for each in clean.exchanges]})
        sample, compressor = self._sample(trial, data)
        return Packed(trial, sample, compressor.compress(data))

    def _suspects(self, record: bytes, tools: _ToolList) -> bool:
        """Scan each message once: every request repeats the conversation, and so do later trials."""
        parts = {hash(part): part for part in record.split(b'{"role":')}
        new = parts.keys() - tools.clean_messages
        if self._redactor.suspects(b"\n".join(parts[key] for key in new).decode(), tools.facts):
            return True
        if len(tools.clean_messages) > KEPT_MESSAGES:
            tools.clean_messages.clear()
        tools.clean_messages.update(new)
        return False

    def _exchange(self, exchange: Exchange) -> Json:
        """Leave out what is kept elsewhere: the tool list, and the turn that the raw reply holds too."""
        packed = _fields(exchange)
        packed["tools"] = self._tool_list(exchange.tools).digest
        packed["reply"] = _fields(exchange.reply) | {"native": None}
        if 0 < len(exchange.tools) < len(exchange.raw):
            echo, parts = echoes.split(exchange.raw.encode(errors="surrogatepass"))
            if len(echo) >= len(exchange.tools):  # or it is something else, such as an argument
                packed["raw"] = [part.decode(errors="surrogatepass") for part in parts]
                packed["echo"] = self._echo(echo)
        return packed

    def _sample(self, trial: Trial, data: bytes) -> tuple[str, ZstdCompressor]:
        """The first evidence of each kind is the dictionary that the rest are compressed against."""
        kind = (trial.dialect, trial.source, trial.stream, len(data).bit_length())
        if kind not in self._samples:
            if len(self._samples) == KEPT_SAMPLES:
                del self._samples[next(iter(self._samples))]
            dictionary = ZstdCompressionDict(data, DICT_TYPE_RAWCONTENT)
            self._samples[kind] = self._share(data), ZstdCompressor(dict_data=dictionary, write_checksum=True)
        return self._samples[kind]

    def _share_tool_list(self, tools: str) -> _ToolList:
        clean, facts = self._redactor.tool_list(tools)
        return _ToolList(self._share(dumps(clean)), facts, set())

    def _share_echo(self, echo: bytes) -> str:
        return self._tool_list(echo.decode()).digest

    def _share(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()[:16]
        self._db.execute(
            "INSERT OR IGNORE INTO shared VALUES (?, ?)", (digest, self._compressor.compress(data))
        )
        return digest


def _without_echo(exchange: Json) -> str:
    return "".join(exchange["raw"]) if "echo" in exchange else str(exchange["raw"])


def _fields(value: Any) -> Json:
    return {name: getattr(value, name) for name in value.__slots__}
