import io
import json
import os
import subprocess
import sys
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import typedtensor as tt
from typedtensor._files import limits
from typedtensor._rules import dtypes

from .samples import FOLDER, additions, assert_equal, checkpoint, kinds, loaded, saved


def test_each_kind_of_tensor_in_version_1_still_opens():
    assert_equal(tt.load(FOLDER / "version_1_kinds.safetensors"), kinds())


def test_version_2_still_opens():
    found = tt.load(FOLDER / "version_2.safetensors")
    assert_equal(found, [checkpoint(), kinds(), additions()])
    base, columns, pairs = found[2]["views"]
    base.zero_()
    assert not columns.any() and not pairs.any()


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


def test_the_deepest_value_that_saves_also_loads(path):
    value = 0
    for _ in range(limits.MAX_DEPTH):
        value = {"in": value}
    tt.save(value, path)
    assert tt.load(path) == value


def test_parameters_and_buffers_load_as_they_were():
    class Marked(tt.nn.Parameter):
        pass

    weight = tt.nn.Parameter(tt.ones(2))
    weight.no_decay = True
    frozen, buffer = tt.nn.Parameter(tt.ones(1), False), tt.nn.Buffer(tt.ones(1), persistent=False)
    first, again, twin, data, frozen, buffer, marked = loaded(
        saved([weight, weight, tt.nn.Parameter(weight), weight.detach(), frozen, buffer, Marked(tt.ones(1))])
    )
    assert first is again and first is not twin and first.data_ptr() == twin.data_ptr() == data.data_ptr()
    assert [isinstance(each, tt.nn.Parameter) for each in (first, twin, frozen, marked, data)] == [
        1,
        1,
        1,
        1,
        0,
    ]
    assert first.requires_grad and first.no_decay and not frozen.requires_grad and not data.requires_grad
    assert isinstance(buffer, tt.nn.Buffer) and not buffer.persistent


@pytest.mark.parametrize(
    "views",
    [
        lambda x: [x, x[1], x.t(), x[:, ::2], x[2, 3], x[:1].expand(5, 6)],
        lambda x: [x[:3], x[2:]],
        lambda x: [x[1], x[:, 1]],
        lambda x: [x.view(tt.uint8)[1, 3:], x.view(tt.int64)[1:]],
        lambda x: [x.view(tt.complex128), x[0]],
    ],
    ids=range(5),
)
def test_views_that_share_elements_load_as_views(views, path):
    wanted = views(tt.arange(24.0, dtype=tt.float64).reshape(4, 6))
    tt.save({str(position): view for position, view in enumerate(wanted)}, path)
    found = list(tt.load(path).values())
    assert sorted(safetensors.numpy.load_file(path)) == list("012345"[: len(wanted)])
    assert_equal(found, wanted)
    for each in (found, wanted):
        each[0].add_(100)
    assert_equal(found, wanted)
    assert [each.is_meta for each in tt.load(path, "meta").values()] == [True] * len(wanted)


def test_a_map_location_that_converts_sees_each_view():
    x = tt.arange(4.0)
    found = loaded(saved([x, x[1:]]), map_location=lambda tensor, _: tensor.double())
    assert_equal(found, [x.double(), x[1:].double()])


def test_columns_of_a_large_matrix_take_only_their_own_room():
    matrix = tt.zeros(1000, 1000)
    contents = saved([matrix[:, 0], matrix[:, 1]])
    assert len(contents) < 10_000 and all(each.is_contiguous() for each in loaded(contents))


@pytest.mark.parametrize("format", ["safetensors", "torch"])
def test_a_conjugate_is_saved_with_its_values(format):
    z = tt.tensor([1 + 2j])
    assert [each.tolist() for each in loaded(saved([z, z.conj(), z.conj().imag], format=format))] == [
        [1 + 2j],
        [1 - 2j],
        [-2],
    ]
