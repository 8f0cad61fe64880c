"""Every change to a file is noticed, and named."""

import json
import pickle
import struct

import numpy as np
import pytest
import safetensors
import safetensors.numpy

import typedtensor as tt

from .samples import FOLDER, loaded, saved
from .test_round_trip import write_described


def assert_refused(path, cause):
    with pytest.raises(tt.FileFormatError, match=f"cannot load .*{path.name}.*{cause}"):
        tt.load(path)


def test_every_truncation_is_reported(path):
    tt.save({"x": tt.ones(3), "epoch": 1}, path)
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        assert_refused(path, "truncated" if length else "empty")


def test_foreign_files(path):
    header = json.dumps({"x": {"dtype": "F8_E5M2", "shape": [1], "data_offsets": [0, 1]}}).encode()
    for contents, cause in [
        (pickle.dumps({"a": 1}), "pickle"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (b"<html>Not found</html>", "neither a safetensors file"),
        (struct.pack("<Q", len(header)) + header + b"\0", "'x' has the dtype F8_E5M2"),
    ]:
        path.write_bytes(contents)
        assert_refused(path, cause)


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ("{", "damaged"),
        ("[" * 200 + "]" * 200, "nested more than 100"),
        ("[" * 100_000, "damaged"),
        ({"tensor": {"name": "y"}}, "'y' is missing"),
        ({"tensor": {"name": "x", "complex": True}}, "complex"),
        ({"tensor": {"name": "x", "requires_grad": True}}, "cannot require grad"),
        ({"dict": [[[], 1]]}, "unhashable"),
        ({"set": [(2**61 - 1) * each for each in range(200)]}, "same hash"),
        ({"tensor": {"name": "x", "attributes": {"_data": 1}}}, "replace the attribute"),
        ({"device": []}, "not a device"),
    ],
    ids=range(10),
)
def test_malformed_descriptions(description, cause, path):
    write_described(path, description)
    assert_refused(path, cause)


def test_a_newer_format(path):
    write_described(path, [], version="3")
    assert_refused(path, "format version 3.*upgrade")


def small():
    weight = tt.tensor([1.5, 2.5])
    return saved({"a": weight, "b": weight, "é": weight[1:], "c": tt.ones(2, dtype=tt.int32), "epoch": 7})


@pytest.mark.parametrize("mask", [1, 2, 4, 8, 16, 32, 64, 128, 255, 0x2A])
def test_every_changed_byte_is_refused(mask):
    whole = small()
    for position in range(len(whole)):
        damaged = bytearray(whole)
        damaged[position] ^= mask
        with pytest.raises(tt.FileFormatError):
            loaded(damaged)


def test_the_damaged_tensor_is_named(path):
    path.write_bytes(
        saved({"bias": tt.zeros(2), "layers": [tt.tensor([1.5])]}).replace(struct.pack("f", 1.5), bytes(4))
    )
    assert_refused(path, "'layers.0' does not match its checksum")
    path.write_bytes(small() + b"\0")
    assert_refused(path, "1 bytes follow")


def edited(contents, edit):
    end = 8 + int.from_bytes(contents[:8], "little")
    header = json.loads(contents[8:end])
    edit(header, header["__metadata__"])
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + contents[end:]


def pass_for_version_1(header, metadata):
    for key in [key for key in metadata if "checksum" in key or "overlaps" in key]:
        del metadata[key]
    metadata["typedtensor.version"] = "1"


def swap_offsets(header, metadata):
    header["a"]["data_offsets"], header["c"]["data_offsets"] = (
        header["c"]["data_offsets"],
        header["a"]["data_offsets"],
    )


@pytest.mark.parametrize(
    "edit",
    [
        *(
            lambda header, metadata, key=key: metadata.pop(f"typedtensor.{key}")
            for key in ("version", "contents", "overlaps", "tensor_checksums", "header_checksum")
        ),
        lambda header, metadata: metadata.update({"typedtensor.version": "1"}),
        lambda header, metadata: metadata.update(note="mine"),
        lambda header, metadata: header["a"].update(shape=[2, 1]),
        lambda header, metadata: header["a"].update(dtype="I32"),
        lambda header, metadata: header.update(d=header.pop("c")),
        pass_for_version_1,
        swap_offsets,
    ],
)
def test_an_edited_header_is_refused(edit):
    assert loaded(edited(small(), lambda *_: None))["epoch"] == 7
    with pytest.raises(tt.FileFormatError):
        loaded(edited(small(), edit))


def test_a_faithful_copy_by_the_safetensors_package_opens(path):
    path.write_bytes(small())
    with safetensors.safe_open(path, "numpy") as file:
        copy = safetensors.numpy.save(safetensors.numpy.load_file(path), file.metadata())
    assert loaded(copy)["é"].tolist() == [2.5]


@pytest.mark.parametrize("name", ["version_1", "version_1_kinds"])
def test_damage_to_a_file_without_checksums_leaks_no_other_error(name):
    whole, rng, refused = (FOLDER / f"{name}.safetensors").read_bytes(), np.random.default_rng(0), 0
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[rng.integers(len(whole))] = rng.integers(32, 127)
        try:
            loaded(damaged)
        except tt.FileFormatError:
            refused += 1
    assert refused > 100


def test_a_sparse_tensor_with_inconsistent_parts_is_refused():
    whole = (FOLDER / "version_1_kinds.safetensors").read_bytes()
    with pytest.raises(tt.FileFormatError, match="out of range"):
        loaded(whole.replace(b"[3,3]", b"[2,3]", 1))


def test_a_quantized_tensor_whose_axis_is_no_number_is_refused():
    whole = (FOLDER / "version_1_kinds.safetensors").read_bytes()

    def edit(header, metadata):
        metadata["typedtensor.structure"] = metadata["typedtensor.structure"].replace(
            '"axis":0', '"axis":"x"'
        )

    with pytest.raises(tt.FileFormatError, match="do not fit together"):
        loaded(edited(whole, edit))
