"""The three ways in which PyTorch has put a pickle and its storages into a file."""

from __future__ import annotations

import io
import itertools
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from ..limits import Budget, Malformed
from ..memory import HostArray, Place, read_bytes
from .building import Builder, require_known
from .parsing import Pickle
from .storages import StorageId, Storages, StorageType, Stored, storage_id

MAGIC_NUMBER, OLD_VERSION = 0x1950A86A20F9469CFC6C, 1001
_ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    struct.error,
    EOFError,
    ValueError,
    OverflowError,
    NotImplementedError,
)


@contextmanager
def _archive_errors() -> Iterator[None]:
    try:
        yield
    except _ARCHIVE_ERRORS as error:
        raise Malformed(f"it is a truncated or damaged archive ({str(error)[:200]})") from None


class Container:
    pickle: Pickle

    def __init__(self, stream: IO[bytes], size: int, encoding: str) -> None:
        self._stream, self._size, self._encoding = stream, size, encoding
        self._budget = Budget(size)
        self._open()

    def _open(self) -> None:
        raise NotImplementedError

    def load(self, place: Place) -> Any:
        raise NotImplementedError

    def _builder(self, storage: Any = storage_id) -> Builder:
        return Builder(self._budget, self._encoding, storage)

    def _next_value(self) -> Any:
        """One of the small pickles that frame the data."""
        return Builder(self._budget, "latin-1", storage_id).value_of(Pickle(self._stream, self._size))

    def _skip_storage(self, key: object, itemsize: int) -> tuple[int, int]:
        """Passes a count and that many elements, and gives their position and the count."""
        head = self._stream.read(8)
        count, start = int.from_bytes(head, "little"), self._stream.tell()
        if len(head) < 8 or start + count * itemsize > self._size:
            raise Malformed(f"it is truncated or damaged at the storage {str(key)[:40]!r}")
        self._stream.seek(start + count * itemsize)
        return start, count

    def _read_at(self, start: int, found: StorageId) -> HostArray:
        self._stream.seek(start)
        return read_bytes(self._stream, found.nbytes, f"the storage {found.key[:40]!r}")


class Zipped(Container):
    """Since PyTorch 1.6: a folder with `data.pkl`, and a file for each storage."""

    def _open(self) -> None:
        with _archive_errors():
            self._archive = zipfile.ZipFile(self._stream)
        names = self._archive.namelist()
        folders = [name.removesuffix("data.pkl") for name in names if name.partition("/")[2] == "data.pkl"]
        if len(folders) != 1:
            advice = "read it with numpy.load" if names and names[0].endswith(".npy") else "unpack it"
            raise Malformed(f"it is a zip archive with no data.pkl, so torch.save did not write it; {advice}")
        self._folder = folders[0]
        if f"{self._folder}constants.pkl" in names:
            raise Malformed("it is a TorchScript program; save its state_dict() from PyTorch")
        # PyTorch can be told to write zeros for its checksums.
        self._has_checksums = any(each.CRC for each in self._archive.infolist())
        if self._entry("data.pkl").file_size > 16 * self._size + (1 << 20):
            raise Malformed("its data.pkl unpacks to more than 16 times the size of the file")
        contents = self._read("data.pkl").tobytes()
        self.pickle = Pickle(io.BytesIO(contents), len(contents))
        has_order = f"{self._folder}byteorder" in names
        self._order = self._read("byteorder").tobytes() if has_order else b"little"
        if self._order not in (b"little", b"big"):
            raise Malformed("its byteorder is damaged")

    def _entry(self, name: str) -> zipfile.ZipInfo:
        try:
            return self._archive.getinfo(self._folder + name)
        except KeyError:
            raise Malformed(f"its entry {name[:80]!r} is missing") from None

    def _read(self, name: str) -> HostArray:
        entry, what = self._entry(name), f"its entry {name[:80]!r}"
        is_plain = (
            entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) and not entry.flag_bits & 1
        )
        if not is_plain or not 0 <= entry.header_offset < self._size:
            raise Malformed(
                f"{what} is damaged, encrypted, or compressed in a way that PyTorch does not read"
            )
        self._budget.spend(entry.file_size, what)
        if not self._has_checksums and hasattr(entry, "CRC"):
            del entry.CRC
        with _archive_errors(), self._archive.open(entry) as stream:
            return read_bytes(stream, entry.file_size, what)

    def _read_storage(self, found: StorageId) -> HostArray:
        size = self._entry(name := f"data/{found.key}").file_size
        if size != found.nbytes:
            raise Malformed(f"its entry {name[:80]!r} has {size} bytes, which is not what its pickle says")
        return self._read(name)

    def load(self, place: Place) -> Any:
        return self._builder(Storages(self._read_storage, place, self._order == b"big")).value_of(self.pickle)


class Consecutive(Container):
    """Before 1.6: three pickles about the file, the value, the keys of the storages, and their elements."""

    def _open(self) -> None:
        if self._next_value() != MAGIC_NUMBER:
            raise Malformed("it is a Python pickle that torch.save did not write, or is damaged")
        if self._next_value() != OLD_VERSION:
            raise Malformed("the version of its format is unknown")
        self._next_value()
        self.pickle = Pickle(self._stream, self._size)

    def load(self, place: Place) -> Any:
        require_known(self.pickle)
        reader = self._builder()
        ids = {
            each.key: each
            for each in (storage_id(reader.build(node.parts[0])) for node in self.pickle.storages)
        }
        keys, starts = self._next_value(), {}
        if (
            not isinstance(keys, list)
            or not all(type(key) is str for key in keys)
            or sorted(keys) != sorted(ids)
        ):
            raise Malformed("its list of storages is damaged")
        for key in keys:
            start, count = self._skip_storage(key, ids[key].held.itemsize)
            starts[key, count * ids[key].held.itemsize] = start

        def read(found: StorageId) -> HostArray:
            if (found.key, found.nbytes) not in starts:
                raise Malformed(f"it gives two sizes for the storage {found.key[:40]!r}")
            return self._read_at(starts[found.key, found.nbytes], found)

        return self._builder(Storages(read, place)).value_of(self.pickle)


class Tarred(Container):
    """PyTorch's first: a tar of `storages`, `tensors` and `pickle`. The first published ResNets are such."""

    def _open(self) -> None:
        with _archive_errors(), tarfile.open(fileobj=self._stream, mode="r:") as archive:
            # A few more than it has: the archive may be any other, of any length.
            members = itertools.islice(iter(archive.next, None), 8)
            self._starts = {member.name: member.offset_data for member in members}
        if not self._starts.keys() >= {"storages", "tensors", "pickle"}:
            raise Malformed("it is a tar archive that torch.save did not write; unpack it")
        self._stream.seek(self._starts["pickle"])
        self.pickle = Pickle(self._stream, self._size)

    def load(self, place: Place) -> Any:
        objects: dict[str, Any] = {}

        def by_key(key: object) -> Any:
            if not isinstance(key, (int, str)) or str(key) not in objects:
                raise Malformed("it holds a whole model, or refers to a tensor that it lacks")
            return objects[str(key)]

        require_known(self.pickle)
        self._read_storages(place, objects)
        for key, storage, _ in self._records("tensors"):
            with _archive_errors():
                (rank,) = struct.unpack("<i4x", self._stream.read(8))
                if not 0 <= rank <= 64 or not isinstance(stored := by_key(storage), Stored):
                    raise ValueError("a tensor is damaged")
                *numbers, offset = struct.unpack(f"<{2 * rank + 1}q", self._stream.read(16 * rank + 8))
                objects[str(key)] = stored._view(offset, numbers[:rank], numbers[rank:])
        return self._builder(by_key).value_of(self.pickle)

    def _records(self, member: str) -> Iterator[tuple[Any, ...]]:
        self._stream.seek(self._starts[member])
        count = self._next_value()
        for _ in range(count if type(count) is int else 1):
            record = self._next_value()
            if (
                type(count) is not int
                or type(record) is not tuple
                or len(record) != 3
                or type(record[0]) is not int
            ):
                raise Malformed(f"its list of {member} is damaged")
            yield record

    def _read_storages(self, place: Place, objects: dict[str, Any]) -> None:
        ids, starts = {}, {}
        for key, saved_on, kind in self._records("storages"):
            itemsize = kind.held.itemsize if isinstance(kind, StorageType) else 1
            starts[str(key)], count = self._skip_storage(key, itemsize)
            ids[key] = ("storage", kind, str(key), saved_on, count)
        parts = self._next_value()
        storages = Storages(lambda found: self._read_at(starts[found.key], found), place)
        objects.update({str(key): storages(each) for key, each in ids.items()})
        for part in parts if isinstance(parts, list) else [None]:
            match part:
                case (int(key), int(root), start, count) if root in ids:
                    objects[str(key)] = storages((*ids[root], (key, start, count)))
                case _:
                    raise Malformed("its list of storages is damaged")


def container_of(start: bytes) -> type[Container] | None:
    if start.startswith(b"PK\x03\x04"):
        return Zipped
    if start[257:262] == b"ustar":
        return Tarred
    return (
        Consecutive
        if start.startswith((b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"L%d" % MAGIC_NUMBER))
        else None
    )
