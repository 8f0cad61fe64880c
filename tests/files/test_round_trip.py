import io
import json
import math
import os
import pickle
import struct
import subprocess
import sys
import zipfile
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy

import typedtensor as tt
from typedtensor._files import structure
from typedtensor._rules import dtypes


@pytest.fixture
def path(tmp_path):
    return tmp_path / "poids é.safetensors"


def assert_equal(found, wanted):
    assert type(found) is type(wanted)
    if isinstance(wanted, tt.Tensor):
        assert (found.dtype, found.shape, found.requires_grad) == (
            wanted.dtype,
            wanted.shape,
            wanted.requires_grad,
        )
        assert found._data.tobytes() == wanted._data.tobytes()
    elif isinstance(wanted, (dict, list, tuple)):
        items = (list(each.items() if isinstance(each, dict) else each) for each in (found, wanted))
        for first, second in zip(*items, strict=True):
            assert_equal(first, second)
    else:
        assert repr(found) == repr(wanted)


def checkpoint():
    """The contents of version_1.safetensors."""
    weight = tt.arange(6.0).reshape(2, 3)
    return {
        "model": {"embedding": weight, "head": weight, "bias": tt.ones(2, requires_grad=True)},
        "state": {0: {"step": tt.tensor(3.0)}, "0": None},
        "dtypes": [tt.from_numpy(np.arange(3).astype("float32")).to(dtype) for dtype in dtypes.ALL],
        "plain": (True, -(2**70), 0.1, -0.0, math.inf, -math.inf, math.nan, "naïve \ud800", [], (), {}),
        "ours": [tt.bfloat16, tt.device("cuda:1"), tt.Size([2, 3])],
    }


def test_version_1_still_opens():
    loaded = tt.load(Path(__file__).with_name("version_1.safetensors"))
    assert_equal(loaded, checkpoint())
    assert loaded["model"]["head"].data_ptr() == loaded["model"]["embedding"].data_ptr()


def test_bfloat16_loads_in_a_process_that_has_not_used_it():
    program = "import sys, typedtensor; typedtensor.load(sys.argv[1])"
    fixture = Path(__file__).with_name("version_1.safetensors")
    subprocess.run([sys.executable, "-c", program, fixture], check=True, cwd=Path(tt.__file__).parents[1])


def test_paths_and_streams(path):
    stream = io.BytesIO()
    for file in (path, str(path), stream):
        tt.save(checkpoint(), file)
        stream.seek(0)
        assert_equal(tt.load(file, weights_only=True), checkpoint())
    with path.open("rb") as opened:
        assert_equal(tt.load(opened), checkpoint())
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize("dtype", dtypes.ALL, ids=str)
def test_every_dtype_and_layout(dtype, path):
    bits = np.random.default_rng(0).integers(
        2 if dtype is tt.bool else 256, size=12 * dtype.itemsize, dtype="uint8"
    )
    x = tt.from_numpy(bits.view(dtype._numpy).reshape(3, 4))
    views = [x, x.t(), x[1:, ::2], x[0, 0], x[:0], x[:, :0], x[:1].expand(5, 4)]
    tt.save(views, path)
    assert_equal(tt.load(path), views)


@pytest.mark.parametrize(
    "value",
    [
        None,
        {},
        tt.ones(2),
        {"a": {"b": tt.ones(1)}, "a.b": tt.ones(2), 1: tt.ones(3), "1": tt.ones(4)},
        {"__metadata__": tt.ones(1), "": tt.ones(2), "\ud800": tt.ones(3), "?": tt.ones(4), "层": tt.ones(5)},
        {"tensor": {"name": "x"}, "float": "inf", "dict": [[1, 2]]},
    ],
)
def test_awkward_values_and_names(value, path):
    tt.save(value, path)
    assert_equal(tt.load(path), value)


def test_lookalikes_load_as_plain_values(path):
    tt.save(OrderedDict(loss=np.float32(0.5), count=np.int64(3), done=np.True_), path)
    assert_equal(tt.load(path), {"loss": 0.5, "count": 3, "done": True})


def test_tied_tensors_stay_tied_and_keep_their_keys(path):
    weight = tt.zeros(1000)
    tt.save({"a": weight, "b": weight.detach()}, path)
    assert set(safetensors.numpy.load_file(path)) == {"a", "b"}
    loaded = tt.load(path)
    loaded["a"].add_(1)
    assert loaded["b"].sum().item() == 1000
    tt.save([weight] * 10, path)
    assert path.stat().st_size < 2 * weight.nbytes


def test_a_loaded_tensor_is_independent_of_its_file(path):
    tt.save(tt.ones(5000), path)
    loaded = tt.load(path)
    path.write_bytes(b"")
    assert loaded.add_(1).sum().item() == 10000


def write_described(path, description, version="1"):
    text = description if isinstance(description, str) else json.dumps(description)
    metadata = {"typedtensor.version": version, "typedtensor.structure": text}
    safetensors.numpy.save_file({"x": np.arange(3)}, path, metadata)


def test_map_location(path):
    write_described(path, {"tensor": {"name": "x", "device": "cuda:99"}})
    for location in ("cpu", tt.device("cpu"), {"cuda:99": "cpu"}, lambda tensor, saved_on: tensor):
        assert tt.load(path, location).tolist() == [0, 1, 2]
    assert tt.load(path, "meta").device.type == "meta"
    with pytest.raises(tt.DeviceError, match=r"poids.*saved from cuda:99.*map_location"):
        tt.load(path)
    with pytest.raises(tt.DeviceError, match="unknown device"):
        tt.load(path, "float32")


def assert_refused(path, cause):
    with pytest.raises(tt.FileFormatError, match=f"cannot load .*{path.name}.*{cause}"):
        tt.load(path)


def test_every_truncation_is_reported(path):
    tt.save({"x": tt.ones(3), "epoch": 1}, path)
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        assert_refused(path, "truncated" if length else "empty")


def test_damage_never_leaks_another_error(path):
    tt.save(checkpoint(), path)
    whole, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[rng.integers(len(whole))] = rng.integers(32, 127)
        path.write_bytes(damaged)
        try:
            tt.load(path)
        except tt.FileFormatError:
            refused += 1
    assert refused > 100


def test_foreign_files(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("archive/data.pkl", b"")
    assert_refused(path, "PyTorch pickle")
    header = json.dumps({"x": {"dtype": "F8_E5M2", "shape": [1], "data_offsets": [0, 1]}}).encode()
    for contents, cause in [
        (pickle.dumps({"a": 1}), "PyTorch pickle"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (b"<html>Not found</html>", "not a safetensors file"),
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
        ({"dict": [[[], 1]]}, "describes no value"),
        ({"device": []}, "not a device"),
    ],
    ids=range(8),
)
def test_malformed_descriptions(description, cause, path):
    write_described(path, description)
    assert_refused(path, cause)


def test_a_newer_format(path):
    write_described(path, [], version="2")
    assert_refused(path, "format version 2.*upgrade")


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    tt.save(1, path)
    cycle = []
    cycle.append(cycle)
    monkeypatch.setattr(structure, "MAX_VALUES", 1000)
    for value, cause in [
        ({"a": [object()]}, r"obj\['a'\]\[0\] is of type object"),
        ({(1, 2): 3}, "key of type tuple"),
        (tt.ones(1, device="meta"), "meta tensor"),
        (cycle, "contains itself"),
        ([[0] * 100] * 100, "more than 1,000 values"),
        (10**5000, "too many digits"),
    ]:
        with pytest.raises(tt.TensorError, match=f"cannot save .*{path.name}.*{cause}"):
            tt.save(value, path)

    def fill_the_disk(specs, draft, metadata):
        Path(draft).write_bytes(b"half")
        raise safetensors.SafetensorError("I/O error: No space left on device")

    monkeypatch.setattr(safetensors, "serialize_file", fill_the_disk)
    with pytest.raises(OSError, match="No space left"):
        tt.save(2, path)
    assert tt.load(path) == 1
    assert os.listdir(path.parent) == [path.name]


def test_the_deepest_value_that_saves_also_loads(path):
    value = 0
    for _ in range(structure.MAX_DEPTH):
        value = {"in": value}
    tt.save(value, path)
    assert tt.load(path) == value


def test_links_and_permissions_are_kept(path):
    link, ordinary = path.with_name("latest"), path.with_name("ordinary")
    ordinary.touch()
    tt.save(1, path)
    assert path.stat().st_mode == ordinary.stat().st_mode
    path.chmod(0o640)
    link.symlink_to(path)
    tt.save(2, link)
    assert link.is_symlink() and tt.load(path) == 2 and path.stat().st_mode & 0o777 == 0o640


def test_unusable_targets(path):
    for use in (tt.load, lambda file: tt.save(1, file)):
        with pytest.raises(FileNotFoundError, match="absent/file"):
            use(path.parent / "absent" / "file")
        with pytest.raises(IsADirectoryError):
            use(path.parent)
        with pytest.raises(TypeError, match="binary mode"):
            use(io.StringIO())
