"""Writes the current version of the format, and reads every one, and plain safetensors files."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import IO, Any

from ..._rules.errors import ArgumentError
from ..limits import Malformed
from ..memory import Place
from . import container
from .joining import Joiner
from .overlaps import find_overlaps
from .splitting import Splitter

VERSION = 2
PREFIX = "typedtensor."
_VERSION, _CONTENTS, _OVERLAPS = (PREFIX + key for key in ("version", "contents", "overlaps"))
# Version 1 has no checksums. With a key of its own, no later file can be made to pass for one.
_CONTENTS_OF_1 = PREFIX + "structure"


def write(stream: IO[bytes], value: object, text: Mapping[str, str] | None = None) -> None:
    parts = Splitter(value)
    # Hugging Face's loaders want the "format" entry.
    metadata = {
        "format": "pt",
        **(text or {}),
        _VERSION: str(VERSION),
        _CONTENTS: _as_json(parts.description),
    }
    container.write(stream, parts.stored, metadata | {_OVERLAPS: _as_json(find_overlaps(parts.referred))})


def _as_json(description: object) -> str:
    try:
        return json.dumps(description, separators=(",", ":"))
    except ValueError:
        raise ArgumentError("an int has too many digits") from None


def read(stream: IO[bytes], size: int, place: Place) -> Any:
    reader = container.Reader(stream, size)
    ours = {key for key in reader.metadata if key.startswith(PREFIX)}
    version = reader.metadata.get(_VERSION, "")
    if not ours:
        entries = [[name, {"tensor": {"name": name}}] for name in sorted(reader.entries)]
        return Joiner(reader, place).join({"dict": entries})
    if version == "1" and ours <= {_VERSION, _CONTENTS_OF_1}:
        return Joiner(reader, place).join(_entry(reader, _CONTENTS_OF_1))
    if version.isdecimal() and version not in ("1", str(VERSION)):
        raise Malformed(
            f"it has format version {version[:20]}, and this release reads up to {VERSION}; "
            "unless it is damaged, a newer release wrote it, so upgrade typedtensor"
        )
    reader.verify_header()
    value = Joiner(reader, place, _entry(reader, _OVERLAPS)).join(_entry(reader, _CONTENTS))
    reader.verify_unread()
    return value


def _entry(reader: container.Reader, key: str) -> Any:
    try:
        return json.loads(reader.metadata[key])
    except (KeyError, ValueError, RecursionError):
        raise Malformed(f"its {key} entry is missing or damaged") from None
