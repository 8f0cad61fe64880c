"""The safetensors layout: a length, a JSON header, and the tensors' bytes with nothing between them.

The safetensors package cannot be used: it neither shows a header nor sums the bytes as they pass, and it
writes through a temporary file of its own, which a killed save would leave behind.
"""

from __future__ import annotations

import json
import math
import reprlib
import zlib
from collections.abc import Mapping
from typing import IO, Any

from ..._core.tensor.base import Tensor
from ..._ops.tensor.values import host_array
from ..._rules import dtypes
from ..._rules.errors import ArgumentError
from ..limits import Malformed
from ..memory import HostArray, chunks_of, read_bytes

METADATA = "__metadata__"
TENSOR_SUMS, HEADER_SUM = "typedtensor.tensor_checksums", "typedtensor.header_checksum"
MAX_HEADER = 100_000_000

_DTYPES = {
    "BOOL": dtypes.bool_,
    "BF16": dtypes.bfloat16,
    "C64": dtypes.complex64,
    **{
        f"{kind[0].upper()}{bits}": dtypes.NAMED[f"{kind}{bits}"]
        for kind in ("int", "uint")
        for bits in (8, 16, 32, 64)
    },
    **{f"F{bits}": dtypes.NAMED[f"float{bits}"] for bits in (16, 32, 64)},
}
_CODES = {dtype: code for code, dtype in _DTYPES.items()}


def is_safetensors(start: bytes) -> bool:
    return start[4:8] == bytes(4) and start[8:].lstrip().startswith(b"{")


def _header_sum(metadata: Mapping[str, str], entries: Mapping[str, Any]) -> str:
    """Offsets and order are left out, so that a faithful copy by another program still opens."""
    facts = [
        {key: value for key, value in metadata.items() if key != HEADER_SUM},
        {name: [entry["dtype"], entry["shape"]] for name, entry in entries.items()},
    ]
    return f"{zlib.crc32(json.dumps(facts, sort_keys=True, separators=(',', ':')).encode()):08x}"


def write(stream: IO[bytes], tensors: Mapping[str, Tensor], metadata: Mapping[str, str]) -> None:
    entries, end = {}, 0
    # With the widest elements first, every tensor is aligned.
    for name, tensor in sorted(tensors.items(), key=lambda item: -item[1].dtype.itemsize):
        offsets = [end, end := end + tensor.nbytes]
        entries[name] = {"dtype": _CODES[tensor.dtype], "shape": list(tensor.shape), "data_offsets": offsets}
    sums = dict.fromkeys(sorted(tensors), 0)

    def header() -> bytes:
        known = {**metadata, TENSOR_SUMS: " ".join(f"{each:08x}" for each in sums.values())}
        whole = {METADATA: known | {HEADER_SUM: _header_sum(known, entries)}, **entries}
        text = json.dumps(whole, ensure_ascii=False, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 8)
        if len(text) > MAX_HEADER:
            raise ArgumentError(
                f"all but the tensors must fit in {MAX_HEADER:,} bytes; keep bulk data in tensors"
            )
        return len(text).to_bytes(8, "little") + text

    stream.write(header())
    for name in entries:
        for chunk in chunks_of(host_array(tensors[name])):
            sums[name] = zlib.crc32(chunk, sums[name])
            stream.write(chunk)
    stream.seek(0)
    stream.write(header())


class Reader:
    def __init__(self, stream: IO[bytes], size: int) -> None:
        self._stream = stream
        length = int.from_bytes(stream.read(8), "little")
        self._start = 8 + length
        if self._start > size:
            raise Malformed("it is truncated or damaged: its header runs past its end")
        if length > MAX_HEADER:
            raise Malformed(f"its header is larger than {MAX_HEADER:,} bytes")
        self._text = read_bytes(stream, length, "its header").tobytes()
        self.entries = _parsed(self._text)
        self.metadata: dict[str, str] = self.entries.pop(METADATA, None) or {}
        if not isinstance(self.metadata, dict) or not all(
            type(each) is str for each in self.metadata.values()
        ):
            raise Malformed("its metadata is damaged")
        self.data_size = size - self._start
        self._require_tiling()
        self._unchecked: dict[str, str] = {}

    def _require_tiling(self) -> None:
        end = 0
        for start, stop, name in sorted(_extent(name, entry) for name, entry in self.entries.items()):
            if start != end:
                raise Malformed(f"the tensor {name!r} does not start where the one before it ends")
            if (end := stop) > self.data_size:
                raise Malformed(f"it is truncated inside the tensor {name!r}")
        if end < self.data_size:
            raise Malformed(f"it is damaged: {self.data_size - end:,} bytes follow its last tensor")

    def verify_header(self) -> None:
        """Also has each tensor verified as it is read."""
        if HEADER_SUM not in self.metadata or TENSOR_SUMS not in self.metadata:
            raise Malformed("its checksums are missing, so it is damaged or was edited")
        sums = self.metadata[TENSOR_SUMS].split()
        # These are the changes that the checksum cannot see.
        is_as_written = not any(blank in self._text for blank in (b"\t", b"\n", b"\r"))
        is_as_written &= all(len(entry) == 3 for entry in self.entries.values())
        is_as_written &= len(sums) == len(self.entries)
        if not is_as_written or self.metadata[HEADER_SUM] != _header_sum(self.metadata, self.entries):
            raise Malformed("its header does not match its checksum, so it is damaged or was edited")
        self._unchecked = dict(zip(sorted(self.entries), sums))

    def verify_unread(self) -> None:
        for name in list(self._unchecked):
            self.read(name)

    def read(self, name: str) -> HostArray:
        if name not in self.entries:
            raise Malformed(f"the tensor {name!r} is missing")
        entry, expected, found = self.entries[name], self._unchecked.pop(name, None), 0
        start, stop = entry["data_offsets"]

        def add(chunk: bytes) -> None:
            nonlocal found
            found = zlib.crc32(chunk, found)

        self._stream.seek(self._start + start)
        contents = read_bytes(self._stream, stop - start, f"the tensor {name!r}", add if expected else len)
        if expected and expected != f"{found:08x}":
            raise Malformed(
                f"the tensor {name!r} does not match its checksum, so it is damaged or was edited"
            )
        try:
            return contents.view(_DTYPES[entry["dtype"]]._numpy).reshape(entry["shape"])
        except ValueError as error:
            raise Malformed(f"the tensor {name!r} cannot be read: {error}") from None


def _parsed(text: bytes) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError("a name is repeated")
        return found

    try:
        return dict(json.loads(text.decode(), object_pairs_hook=without_repeats))
    except (ValueError, RecursionError) as error:
        raise Malformed(f"its header is damaged ({error})") from None


def _extent(name: str, entry: object) -> tuple[int, int, str]:
    match entry:
        case {"dtype": str(code), "shape": list(shape), "data_offsets": [start, stop]} if len(
            shape
        ) <= 64 and all(type(each) is int and 0 <= each < 1 << 63 for each in (*shape, start, stop)):
            if code not in _DTYPES:
                raise Malformed(
                    f"the tensor {name!r} has the dtype {code[:20]}, which typedtensor does not have"
                )
            if math.prod(shape) * _DTYPES[code].itemsize == stop - start:
                return start, stop, name
    raise Malformed(f"the header's entry for {reprlib.repr(name)} is damaged")
