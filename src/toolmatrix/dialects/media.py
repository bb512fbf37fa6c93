"""Images, documents and audio: from a part in Chat form, and back to one."""

import re
from base64 import b64decode
from typing import Literal, NamedTuple

from ..values import Json
from .payload import Malformed, present

Kind = Literal["image", "document", "audio"]

PDF = "application/pdf"
_DATA_URL = re.compile(r"data:([^;,]*)[^,]{0,200};base64,")
_EXTENSION = re.compile(r"\.(\w{3,4})(?:[?#]|$)")
_TYPES = {
    **{name: f"image/{name}" for name in ("png", "webp", "gif", "heic")},
    "txt": "text/plain",
    "csv": "text/csv",
}


class Media(NamedTuple):
    """It has one of `data`, `url` and `file_id`."""

    kind: Kind
    media_type: str
    data: str = ""  # in base64
    url: str = ""
    file_id: str = ""  # of a file that was uploaded to OpenAI
    filename: str = ""
    detail: str = ""  # how closely OpenAI's models look at an image

    @property
    def any_url(self) -> str:
        return self.url or f"data:{self.media_type};base64,{self.data}"

    @property
    def text(self) -> str | None:
        """The content of a text file that came inline."""
        if not (self.data and self.media_type.startswith("text/")):
            return None
        try:
            return b64decode(self.data).decode(errors="replace")
        except ValueError:
            raise Malformed("a file's data is not base64") from None

    def to_chat(self) -> Json:
        if self.kind == "image":
            return {"type": "image_url", "image_url": {"url": self.any_url, **present(detail=self.detail)}}
        if self.kind == "audio":
            audio = {"data": self.data, "format": self.media_type.partition("/")[2]}
            return {"type": "input_audio", "input_audio": audio}
        file = {"file_id": self.file_id} if self.file_id else {"file_data": self.any_url}
        return {"type": "file", "file": file | ({"filename": self.filename} if self.filename else {})}


def media_in(part: Json) -> Media | None:
    """What a part in Chat form holds, unless it is text or something that we do not know."""
    match part:
        case {"type": "image_url", "image_url": {"url": str(url), "detail": str(detail)}}:
            return media_at("image", url)._replace(detail=detail)
        case {"type": "image_url", "image_url": {"url": str(url)} | str(url)}:
            return media_at("image", url)
        case {"type": "input_audio", "input_audio": {"data": str(data), "format": str(form)}}:
            return Media("audio", f"audio/{form}", data)
        case {"type": "file", "file": {"file_data": str(source)} as file}:
            name = str(file.get("filename") or "")
            if ":" not in source[:10]:  # bare base64
                return Media("document", _guess_type("document", name), source, filename=name)
            return media_at("document", source)._replace(filename=name)
        case {"type": "file", "file": {"file_id": str(file_id)}}:
            return Media("document", PDF, file_id=file_id)
    return None


def media_at(kind: Kind, url: str) -> Media:
    if inline := _DATA_URL.match(url):
        return Media(kind, inline[1], url[inline.end() :])
    return Media(kind, _guess_type(kind, url), url=url)


def image_part(url: str, media_type: str = "", data: str = "") -> Json:
    return Media("image", media_type, data, url).to_chat()


def kind_of(media_type: str) -> Kind | None:
    """None is for what Chat has no part for, such as video."""
    family = media_type.partition("/")[0]
    if family in ("application", "text"):
        return "document"
    return "image" if family == "image" else "audio" if family == "audio" else None


def _guess_type(kind: Kind, name: str) -> str:
    """Gemini wants a type beside every URL, which Chat form does not give."""
    extensions = _EXTENSION.findall(name.lower())
    usual = "image/jpeg" if kind == "image" else PDF
    return _TYPES.get(extensions[-1], usual) if extensions else usual
