import argparse
import io
import math

import numpy as np
import pytest

import typedtensor as tt
from tests.optional import require
from tests.oracle import assert_same, ours, torch

from .pickles import tarred
from .samples import loaded, saved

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


def pytorch_saved(value, **options):
    torch.save(value, stream := io.BytesIO(), **options)
    return stream.getvalue()


def pytorch_loaded(contents):
    return torch.load(io.BytesIO(contents), weights_only=True)


def facts(value, storages):
    """All that a checkpoint of PyTorch's keeps, with its storages numbered."""
    if isinstance(value, torch.Tensor):
        found = [type(value), value.dtype, value.requires_grad, vars(value), repr(value)]
        if value.layout is torch.strided and not (value.is_nested or value.is_meta):
            storage = value.untyped_storage()
            found += [value.shape, value.stride(), value.storage_offset(), bytes(storage.tolist())]
            found.append(storages.setdefault(storage.data_ptr(), len(storages)))
        return found
    if isinstance(value, dict):
        return type(value), facts(list(value.items()), storages), getattr(value, "_metadata", None)
    if type(value) in (list, tuple):
        return type(value), [facts(each, storages) for each in value]
    return repr(value)


def training_checkpoint():
    model = torch.nn.Sequential(torch.nn.Embedding(4, 4), torch.nn.BatchNorm1d(4), torch.nn.Linear(4, 4))
    model[2].weight = model[0].weight
    optimizer = torch.optim.AdamW(model.parameters())
    scheduler = torch.optim.lr_scheduler.MultiStepLR(optimizer, [2, 5])
    model(torch.arange(4)).square().sum().backward()
    optimizer.step()
    base, marked = torch.arange(24.0).reshape(2, 3, 4), torch.nn.Parameter(torch.ones(2), False)
    marked.no_decay = True
    return {
        "model": model.half().state_dict(),
        "parameters": [*model.parameters(), marked, torch.nn.Buffer(torch.ones(1))],
        "optimizer": optimizer.state_dict(),
        "scheduler": scheduler.state_dict(),
        "dtypes": tensors(),
        "views": [
            base.permute(2, 0, 1),
            base[1, ::2],
            base[0, 0, 1].expand(3),
            torch.ones(1, requires_grad=True),
        ],
        "plain": (
            None,
            True,
            -(2**70),
            -math.inf,
            "naïve",
            b"\0\xff",
            bytearray(b"a"),
            1j,
            {1},
            {(1, 2): []},
        ),
        "theirs": [torch.bfloat16, torch.device("cuda:1"), torch.Size([2]), torch.sparse_coo],
        "long": [list(range(2500)), dict.fromkeys(range(2500))],
    }


def other_kinds():
    eye = torch.eye(4)
    return [
        eye.to_sparse(),
        torch.sparse_coo_tensor([[1, 1]], [1.0, 2.0], (3,)),
        eye.to_sparse_csr(),
        eye.to_sparse_bsc((2, 2)),
        torch.quantize_per_tensor(eye, 0.5, 3, torch.quint8),
        torch.quantize_per_channel(eye, torch.ones(4).double(), torch.arange(4), 1, torch.qint8),
        torch.nested.nested_tensor([torch.ones(1, 2), torch.zeros(3, 2)]),
        torch.ones(2, 3, device="meta"),
    ]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("make", [training_checkpoint, other_kinds])
def test_a_checkpoint_comes_here_and_goes_back_unchanged(make, zipped):
    original = make()
    # PyTorch cannot read uint16, or a nested tensor, from its own old format.
    if not zipped and make is training_checkpoint:
        del original["dtypes"]["层.uint16"]
    elif not zipped:
        original = [each for each in original if not each.is_nested]
    options = {"_use_new_zipfile_serialization": zipped}
    here = loaded(pytorch_saved(original, **options))
    assert facts(pytorch_loaded(saved(here, format="torch", **options)), {}) == facts(original, {})


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("zipped", [True, False])
def test_what_pytorch_saved_has_its_values_here(zipped, protocol):
    z = torch.tensor([1 + 2j])
    original = [*tensors().values(), z.conj(), z.clone().conj().imag, torch.arange(12).view(3, 4).t()[1:]]
    arrays = [
        np.arange(6.0).reshape(2, 3).T,
        np.float32(0.5),
        np.array(["ab"]),
        np.array([None, [1]], object),
        np.str_(""),
    ]
    contents = pytorch_saved(
        [original, arrays], pickle_protocol=protocol, _use_new_zipfile_serialization=zipped
    )
    found, found_arrays = loaded(contents)
    assert_same(found, [each.resolve_conj().resolve_neg() for each in original])
    assert repr(found_arrays) == repr(arrays) and found_arrays[0].flags.writeable


@pytest.mark.parametrize("zipped", [True, False])
def test_conjugate_views_have_their_values_in_pytorch(zipped):
    def views(library):
        z = library.tensor([[1 + 2j, 3 - 1j], [0, 4j]])
        return [z, z.conj(), z.mH, z.conj()[1], z.conj().imag]

    found = pytorch_loaded(saved(views(tt), format="torch", _use_new_zipfile_serialization=zipped))
    assert [each.tolist() for each in found] == [each.tolist() for each in views(torch)]


def test_training_moves_to_pytorch_and_back(path):
    def train(library, steps, resumes):
        nn = library.nn
        model = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3), nn.Tanh(), nn.Linear(3, 3)).double()
        model[3].weight = model[0].weight
        optimizer = library.optim.AdamW(model.parameters(), lr=0.1, eps=1e-3)
        if resumes:
            for target, state in zip((model, optimizer), library.load(path, weights_only=True)):
                target.load_state_dict(state)
        for _ in range(steps):
            optimizer.zero_grad()
            model(library.arange(12).view(4, 3).double().sin()).square().sum().backward()
            optimizer.step()
        options = {"format": "torch"} if library is tt else {}
        library.save([model.state_dict(), optimizer.state_dict()], path, **options)
        return model.state_dict()

    path = path.with_suffix(".pt")
    train(tt, 2, resumes=False)
    start = path.read_bytes()
    train(torch, 2, resumes=True)
    moved = train(tt, 2, resumes=True)
    path.write_bytes(start)
    assert_same_entries(moved, train(torch, 4, resumes=True))


def test_views_of_several_dtypes_and_a_mapped_file(path):
    base = tt.arange(4.0)
    tt.save(
        [base, base.view(tt.int16)[1:], tt.ones(3, dtype=tt.uint8)],
        path := path.with_suffix(".pt"),
        format="torch",
    )
    found = torch.load(path, mmap=True)
    assert [each.untyped_storage().data_ptr() % 64 for each in found] == [0, 0, 0]
    for whole, halves, _ in (found, tt.load(path)):
        assert whole.tolist() == [0, 1, 2, 3] and halves.zero_().shape == (7,) and not whole.any()


def test_a_file_without_checksums():
    torch.serialization.set_crc32_options(False)
    try:
        assert loaded(pytorch_saved(torch.ones(2))).tolist() == [1, 1]
    finally:
        torch.serialization.set_crc32_options(True)


def test_the_first_format_is_read_as_pytorch_reads_it(path):
    (path := path.with_suffix(".pth")).write_bytes(tarred())
    theirs = torch.load(path, weights_only=False)
    assert_same_entries(loaded(tarred()), theirs)


@pytest.mark.filterwarnings("ignore")
def test_what_cannot_be_loaded_is_named():
    torch.jit.save(torch.jit.trace(torch.nn.ReLU(), torch.ones(1)), script := io.BytesIO())
    for contents, cause in [
        (pytorch_saved(torch.nn.Linear(1, 1)), r"torch\.nn\.modules\.linear\.Linear.*state_dict"),
        (pytorch_saved(torch.nn.ReLU(), _use_new_zipfile_serialization=False), "state_dict"),
        (pytorch_saved(torch.ones(1).to(torch.float8_e5m2)), "float8_e5m2"),
        (script.getvalue(), "TorchScript"),
    ]:
        with pytest.raises(tt.FileFormatError, match=cause):
            loaded(contents)


def test_a_class_loads_only_while_the_program_trusts_it():
    contents = pytorch_saved({"args": argparse.Namespace(lr=0.1, mean=torch.ones(1))})
    assert tt.serialization.get_unsafe_globals_in_checkpoint(io.BytesIO(contents)) == ["argparse.Namespace"]
    with tt.serialization.safe_globals([argparse.Namespace]):
        assert tt.serialization.get_safe_globals() == [argparse.Namespace]
        assert loaded(contents)["args"] == argparse.Namespace(lr=0.1, mean=tt.ones(1))
    with pytest.raises(tt.FileFormatError, match=r"argparse\.Namespace.*add_safe_globals"):
        loaded(contents, weights_only=False)
