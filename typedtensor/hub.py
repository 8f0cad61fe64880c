"""Downloads checkpoints, into the cache that PyTorch uses for them."""

from __future__ import annotations

import hashlib
import http.client
import os
import re
import sys
import urllib.parse
import urllib.request
import zipfile
from typing import IO, TYPE_CHECKING, Any

from ._files import api
from ._files.api import FileFormatError, MapLocation, naming
from ._files.limits import Budget
from ._files.replacing import writing
from ._rules.errors import ArgumentError

if TYPE_CHECKING:
    from ._porting.added.hub import *  # noqa: F403

__all__ = ["HASH_REGEX", "download_url_to_file", "get_dir", "load_state_dict_from_url", "set_dir"]

# The start of a file's SHA-256, as in "resnet18-f37072fd.pth".
HASH_REGEX = re.compile(r"-([a-f0-9]*)\.")
_CHUNK = 1 << 20
# The seconds for which a server may be silent.
_TIMEOUT = 60

_folder: str | None = None


def _get_torch_home() -> str:
    cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return os.path.expanduser(os.environ.get("TORCH_HOME") or os.path.join(cache, "torch"))


def get_dir() -> str:
    """That of `set_dir`, else `hub` in `$TORCH_HOME`, `$XDG_CACHE_HOME/torch` or `~/.cache/torch`."""
    return _folder or os.path.join(_get_torch_home(), "hub")


def set_dir(d: str | os.PathLike[str]) -> None:
    """Chooses the folder that downloads go under."""
    global _folder
    _folder = os.path.expanduser(d)


def download_url_to_file(
    url: str, dst: str | os.PathLike[str], hash_prefix: str | None = None, progress: bool = True
) -> None:
    """Writes `dst` only if the download is whole, and its SHA-256 starts with `hash_prefix`."""
    request = urllib.request.Request(url, headers={"User-Agent": "typedtensor"})
    with (
        urllib.request.urlopen(request, timeout=_TIMEOUT) as response,
        writing(os.path.expanduser(dst)) as file,
    ):
        stated = response.headers.get("Content-Length", "")
        digest = _copied(response, file, int(stated) if stated.isdecimal() else None, progress, url)
        _require_hash(url, digest, hash_prefix)


def _copied(response: IO[bytes], file: IO[bytes], size: int | None, progress: bool, url: str) -> str:
    digest, count = hashlib.sha256(), 0
    try:
        while chunk := response.read(_CHUNK):
            digest.update(chunk)
            count += file.write(chunk)
            if progress:
                print(
                    f"\r{count / 1e6:.1f}",
                    f"of {size / 1e6:.1f} MB" if size else "MB",
                    end="",
                    file=sys.stderr,
                )
    except http.client.IncompleteRead:
        size = -1
    finally:
        if progress:
            print(file=sys.stderr)
    if size not in (None, count):
        raise ConnectionError(f"the download of {url} broke off after {count:,} bytes")
    return digest.hexdigest()


def _require_hash(source: str, digest: str, prefix: str | None) -> None:
    if prefix and not digest.startswith(prefix.lower()):
        raise FileFormatError(f"invalid hash value for {source}: its SHA-256 is {digest}, not {prefix}...")


def load_state_dict_from_url(
    url: str,
    model_dir: str | os.PathLike[str] | None = None,
    map_location: MapLocation = None,
    progress: bool = True,
    check_hash: bool = False,
    file_name: str | None = None,
    weights_only: bool = False,
) -> Any:
    """Loads a checkpoint, which is first downloaded if `model_dir` has no file of its name.

    With `check_hash`, the name holds the start of the file's SHA-256. No code is ever run.
    """
    name = file_name or os.path.basename(urllib.parse.urlsplit(url).path)
    if name in ("", ".", ".."):
        raise ArgumentError(f"{url} does not end in a file's name; give file_name")
    prefix = next(filter(None, HASH_REGEX.findall(name)), None) if check_hash else None
    if check_hash and prefix is None:
        raise ArgumentError(f"check_hash needs a name such as 'model-f37072fd.pth', not {name!r}")
    folder = os.path.join(get_dir(), "checkpoints") if model_dir is None else os.path.expanduser(model_dir)
    if not os.path.exists(path := os.path.join(folder, name)):
        os.makedirs(folder, exist_ok=True)
        if progress:
            print(f"Downloading {url} to {path}", file=sys.stderr)
        download_url_to_file(url, path, prefix, progress)
    elif prefix:
        with open(path, "rb") as file:
            _require_hash(path, hashlib.file_digest(file, "sha256").hexdigest(), prefix)
    return _load_unzipped(path, map_location)


def _load_unzipped(path: str, map_location: MapLocation) -> Any:
    """Before PyTorch's files were archives themselves, some were published as the only entry of one."""
    try:
        with zipfile.ZipFile(path) as archive:
            if len(entries := archive.infolist()) == 1:
                with naming("load", path):
                    Budget(os.path.getsize(path)).spend(entries[0].file_size, "its only entry")
                with archive.open(entries[0]) as file:
                    return api.load(file, map_location)
    except zipfile.BadZipFile:
        # It is in another format, or `load` will say what is wrong with it.
        pass
    return api.load(path, map_location)
