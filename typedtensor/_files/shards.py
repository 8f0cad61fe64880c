"""Hugging Face's checkpoints: a folder of weights, which an index may spread over several files."""

from __future__ import annotations

import errno
import json
import os
from collections.abc import Callable
from pathlib import PureWindowsPath
from typing import IO, Any

from .limits import Malformed

_MAX_INDEX = 100_000_000
# In the order in which Hugging Face's loaders prefer them.
_WEIGHTS = [
    f"{name}{index}"
    for name in (
        "model.safetensors",
        "diffusion_pytorch_model.safetensors",
        "pytorch_model.bin",
        "diffusion_pytorch_model.bin",
    )
    for index in ("", ".index.json")
]


def weights_in(folder: str) -> str:
    for name in _WEIGHTS:
        if os.path.isfile(path := os.path.join(folder, name)):
            return path
    cause = "Is a directory with no model.safetensors, pytorch_model.bin or index of their shards"
    raise IsADirectoryError(errno.EISDIR, cause, folder)


def is_index(start: bytes) -> bool:
    return start.decode(json.detect_encoding(start), "ignore").lstrip().startswith("{")


def read(stream: IO[bytes], size: int, path: object, read_shard: Callable[[str], Any]) -> dict[str, Any]:
    shard_of = _weight_map(stream, size)
    if not isinstance(path, str):
        raise Malformed("it is an index of shards, which needs a path to find them by")
    paths = {shard: os.path.join(os.path.dirname(path), shard) for shard in dict.fromkeys(shard_of.values())}
    for shard, shard_path in paths.items():
        if PureWindowsPath(shard).anchor or ".." in PureWindowsPath(shard).parts:
            raise Malformed(f"its shard {shard!r} is outside its folder")
        if not os.path.isfile(shard_path):
            raise Malformed(f"its shard {shard!r} is missing")
    # By the file itself, since many names can lead to one.
    contents: dict[tuple[int, int], Any] = {}
    shards = {}
    for shard, shard_path in paths.items():
        status = os.stat(shard_path)
        if (identity := (status.st_dev, status.st_ino)) not in contents:
            try:
                contents[identity] = read_shard(shard_path)
            except Malformed as error:
                raise Malformed(f"in its shard {shard!r}, {error}") from None
        shards[shard] = contents[identity]
    for key, shard in shard_of.items():
        if not isinstance(shards[shard], dict) or key not in shards[shard]:
            raise Malformed(f"its shard {shard!r} lacks {key!r}")
    unlisted = {
        key: value for each in contents.values() for key, value in each.items() if key not in shard_of
    }
    return {key: shards[shard][key] for key, shard in shard_of.items()} | unlisted


def _weight_map(stream: IO[bytes], size: int) -> dict[str, str]:
    if size > _MAX_INDEX:
        raise Malformed(
            f"it is JSON, and larger than the {_MAX_INDEX:,} bytes that an index of shards may have"
        )
    try:
        index = json.loads(stream.read())
    except (ValueError, RecursionError) as error:
        raise Malformed(f"it is truncated or damaged, or is not valid JSON ({error})") from None
    match index:
        case {"weight_map": dict(shard_of)} if all(isinstance(each, str) for each in shard_of.values()):
            return shard_of
    raise Malformed("it is JSON, but has no weight_map from names to files, as an index of shards does")
