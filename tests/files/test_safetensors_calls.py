"""`typedtensor.safetensors`, beside the package whose calls it has."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import typedtensor as tt
from tests.optional import require
from tests.oracle import assert_same, ours, torch
from typedtensor import safetensors

theirs = require("safetensors.torch", "to compare with")


@pytest.fixture
def tensors():
    return {"a": torch.randn(4, 3).bfloat16(), "b": torch.arange(5), "c": torch.tensor(True)}


def test_each_reads_what_the_other_wrote(tensors, path):
    metadata = {"format": "pt", "step": "3"}
    for write, given in ((theirs.save_file, tensors), (safetensors.save_file, ours(tensors))):
        write(given, path, metadata=metadata)
        for found in (safetensors.load_file(path), ours(theirs.load_file(path)), tt.load(path)):
            assert_same([found[name] for name in tensors], list(tensors.values()))
        with safetensors.safe_open(path, framework="pt") as file:
            part = file.get_slice("a")
            assert (file.metadata(), part.get_shape(), part.get_dtype()) == (metadata, [4, 3], "BF16")
            assert_same(part[1:, :2], tensors["a"][1:, :2])
    assert_same(safetensors.load(safetensors.save(ours(tensors)))["b"], tensors["b"])


def test_threads_share_a_file(path):
    safetensors.save_file({str(number): tt.full((5000,), number) for number in range(40)}, path)
    with safetensors.safe_open(path) as file, ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda name: (file.get_tensor(name) == int(name)).all(), file.keys()))


def test_damage_and_other_values_are_refused(path):
    safetensors.save_file({"a": tt.zeros(4)}, path)
    path.write_bytes(path.read_bytes()[:-1] + b"x")
    with pytest.raises(tt.FileFormatError, match="checksum"):
        safetensors.load_file(path)
    for tensors, metadata in (({"a": 1}, None), ({}, {"step": 3}), ({}, {"typedtensor.version": "1"})):
        with pytest.raises(tt.ArgumentTypeError):
            safetensors.save(tensors, metadata)
