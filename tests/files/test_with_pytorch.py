import pytest

import typedtensor as tt
from tests.optional import require
from tests.oracle import assert_same, ours, torch

safetensors_torch = require("safetensors.torch", "to exchange files with PyTorch")


def tensors():
    names = [
        "bool",
        "uint8",
        "uint16",
        "int8",
        "int16",
        "int32",
        "int64",
        "float16",
        "bfloat16",
        "float32",
        "float64",
        "complex64",
    ]
    values = torch.arange(6.0).reshape(2, 3)
    return {f"层.{name}": values.to(getattr(torch, name), copy=True) for name in names} | {
        "scalar": torch.tensor(1.5),
        "empty": torch.zeros(0, 2),
    }


def assert_same_entries(found, wanted):
    assert found.keys() == wanted.keys()
    assert_same([found[key] for key in wanted], list(wanted.values()))


def test_a_flat_dict_opens_in_pytorch(tmp_path):
    tt.save(ours(tensors()), tmp_path / "file")
    assert_same_entries(ours(tensors()), safetensors_torch.load_file(tmp_path / "file"))


def test_an_ordinary_file_opens_here(tmp_path):
    safetensors_torch.save_file(tensors(), tmp_path / "file", {"format": "pt"})
    assert_same_entries(tt.load(tmp_path / "file"), tensors())


@pytest.mark.parametrize("zipped", [True, False])
def test_a_pickle_is_named_as_one(zipped, tmp_path):
    torch.save(torch.ones(1), tmp_path / "model.pt", _use_new_zipfile_serialization=zipped)
    with pytest.raises(tt.FileFormatError, match=r"model\.pt.*PyTorch pickle"):
        tt.load(tmp_path / "model.pt")
