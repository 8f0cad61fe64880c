"""PyTorch's files, old, odd and hostile. None of this needs PyTorch."""

import collections
import io
import pickle
import random
import struct
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest

import typedtensor as tt
from typedtensor._files.pytorch import parsing

from .pickles import call, name, storage, tarred, tensor, value, zipped
from .samples import assert_equal, checkpoint, kinds, loaded, saved

OLD = {"_use_new_zipfile_serialization": False}


def contents():
    found = (
        checkpoint()
        | kinds()
        | {"parameter": tt.nn.Parameter(tt.ones(1)), "ordered": collections.OrderedDict(a={b"1"})}
    )
    del found["named"]
    return found


@pytest.mark.parametrize("options", [{"format": "torch"}, OLD], ids=["zip", "old"])
def test_round_trip(options, path):
    tt.save(contents(), path, **options)
    assert_equal(found := tt.load(path), contents())
    assert found["eye"] is found["tied"] and found["eye"].zero_().shape and not found["column"].any()


def test_what_pytorch_would_not_load_is_not_written():
    cycle = tt.ones(1)
    cycle.owner = cycle
    for refused, cause in [
        ({"a": [np.ones(1)]}, r"obj\['a'\]\[0\] is of type ndarray"),
        (kinds()["named"], "named tensor"),
        (2**3000, "too many digits"),
        (cycle, "contains itself"),
    ]:
        with pytest.raises(tt.TensorError, match=cause):
            saved(refused, format="torch")
    with pytest.raises(tt.ArgumentError, match="'safetensors' or 'torch'"):
        saved(1, format="onnx")


@pytest.mark.parametrize("device", ["cuda:99", "mps:0"])
def test_map_location(device):
    file = zipped(tensor(device=device))
    restore = tt.serialization.default_restore_location
    for location in (
        "cpu",
        {device: "cpu"},
        lambda stored, _: stored,
        lambda stored, _: restore(stored, "cpu"),
    ):
        assert loaded(file, map_location=location).tolist() == [1, 2, 3, 4]
    assert loaded(file, map_location="meta").is_meta
    with pytest.raises(tt.DeviceError, match=f"saved from {device}.*map_location"):
        loaded(file)


def test_other_machines_and_other_programs():
    big = zipped(tensor(), struct.pack(">4f", 1, 2, 3, 4), byteorder=b"big")
    for file in (big, zipped(tensor(), compression=zipfile.ZIP_DEFLATED)):
        assert loaded(file).tolist() == [1, 2, 3, 4]
    found = loaded(tarred())
    assert found["weight"].tolist() == [[1, 3], [2, 4]] and found["mean"].tolist() == [3, 4]
    assert isinstance(found["weight"], tt.nn.Parameter)


def test_the_strings_and_arrays_of_python_2():
    dtype = call("numpy.dtype", b"U\x02u1K\0K\1") + b"(K\3U\1|NNNtb"
    array = call("numpy.core.multiarray._reconstruct", name("numpy.ndarray"), value((0,)), b"U\1b")
    file = zipped(b"(U\2\xc3\xa9" + array + b"(K\1K\2\x85" + dtype + b"\x89U\2\xff\x80tbt")
    for encoding, text in [("utf-8", "é"), ("latin1", "Ã©"), ("bytes", b"\xc3\xa9")]:
        found = loaded(file, encoding=encoding)
        assert (found[0], found[1].tolist()) == (text, [255, 128])


def test_a_trusted_subclass_of_tensor_loads_as_itself():
    class Image(tt.Tensor):
        pass

    arguments = b"(" + storage() + b"".join(map(value, (0, (4,), (1,)))) + b"t"
    theirs = call(
        "torch._tensor._rebuild_from_type_v2",
        name("torch._utils._rebuild_tensor"),
        name("a.Image"),
        arguments,
        b"N",
    )
    with tt.serialization.safe_globals([Image, (Image, "a.Image")]):
        assert isinstance(loaded(zipped(theirs)), Image)
        assert isinstance(loaded(saved(tt.ones(1).as_subclass(Image))), Image)


@pytest.mark.parametrize("weights_only", [None, False])
def test_no_code_runs_and_nothing_is_imported(weights_only, tmp_path):
    target = value(str(tmp_path / "made"))
    for body, named in [
        (call("os.mkdir", target), "os.mkdir"),
        (b"\x8c\2os\x8c\5mkdir\x93(" + target + b"tR", "os.mkdir"),
        (b"(" + target + b"ios\nmkdir\n", "os.mkdir"),
        (name("this.s"), "this.s"),
        (name("torch.storage._load_from_bytes"), "_load_from_bytes"),
        (call("builtins.getattr", name("torch.Tensor"), value("numpy")), "builtins.getattr"),
    ]:
        with pytest.raises(tt.FileFormatError, match=named):
            loaded(zipped(body), weights_only=weights_only)
    assert not list(tmp_path.iterdir()) and "this" not in sys.modules


HUGE = 1 << 40
DOUBLING = b")q\0" + b"h\0\x86q\0" * 90
HOSTILE = {
    "an offset outside": (tensor(1), "not inside its storage"),
    "a stride outside": (tensor(0, (2,), (HUGE,)), "not inside its storage"),
    "a negative stride": (tensor(3, (2,), (-1,)), "not negative"),
    "a storage larger than its entry": (tensor(size=HUGE), "has 16 bytes"),
    "a missing storage": (tensor(key="../1"), "is missing"),
    "two sizes": (b"(" + tensor() + tensor(size=HUGE) + b"t", "two sizes"),
    "a huge copy": (tensor(0, (HUGE,), (0,), {"neg": True}), "needs more than"),
    "a huge memo": (b"Nr\xff\xff\xff\xff", "out of range"),
    "huge bytes": (b"\x8e" + struct.pack("<Q", HUGE), "truncated"),
    "a huge bytearray": (call("builtins.bytearray", value(HUGE)), "expected bytes"),
    "a huge array": (call("numpy.ndarray", value((HUGE,))), "not a function"),
    "a huge tensor": (call("torch.FloatTensor", value(HUGE)), "not a function"),
    "a codec": (call("_codecs.encode", value("a"), value("punycode")), "Latin-1"),
    "a deep tuple": (b")" + b"\x85" * 50_000, "nested more than"),
    "a deep tuple in steps": (b"()q\0" + b"h\0\x85q\0" * 500 + b"t", "nested more than"),
    "a key that doubles": (b"}" + DOUBLING + b"Ns", "more than 10,000,000 values"),
    "a list in itself": (b"]q\0h\0a", "contains itself"),
    "equal hashes": (value({(2**61 - 1) * each: 0 for each in range(200)}), "same hash"),
    "a change to the library": (name("torch.Tensor") + value((None, {"sum": 1})) + b"b", "takes none"),
    "a change to a dtype": (call("torch.device", value("cpu")) + value({"type": "meta"}) + b"b", "attribute"),
    "a change to a layout": (
        call("torch.serialization._get_layout", value("strided")) + value({"_name_": 1}) + b"b",
        "attribute",
    ),
    "a tensor's insides": (tensor() + value({"_storage": 1}) + b"b", "attribute"),
    "a write to a tensor": (tensor(0, (HUGE,), (0,)) + b"NK\1s", "takes no items"),
    "an extension": (b"\x82\1", "EXT1"),
}


@pytest.mark.parametrize("case", HOSTILE)
def test_hostile_files_are_refused_in_little_memory(case):
    body, cause = HOSTILE[case]
    assert_refused_cheaply(zipped(body), cause)


def assert_refused_cheaply(file, cause):
    loaded(zipped(tensor()))
    tracemalloc.start()
    try:
        with pytest.raises(tt.FileFormatError, match=cause):
            loaded(file)
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()


def test_files_that_unpack_to_too_much(monkeypatch):
    deflated = zipfile.ZIP_DEFLATED
    assert_refused_cheaply(
        zipped(tensor(size=18 << 20), bytes(72 << 20), deflated), "'data/0' needs more than"
    )
    assert_refused_cheaply(zipped(b"N" * (4 << 20), b"", deflated), "unpacks to more")
    monkeypatch.setattr(parsing, "MAX_OBJECTS", 1000)
    assert_refused_cheaply(zipped(b"]" * 2000), "containers")


def test_an_old_file_cannot_claim_more_than_it_holds():
    file = saved(tt.ones(77), **OLD)
    assert_refused_cheaply(file.replace(b"K\x4d", value(HUGE), 1), "two sizes")
    assert_refused_cheaply(file.replace(struct.pack("<q", 77), struct.pack("<q", HUGE)), "truncated")


@pytest.mark.parametrize("options", [{"format": "torch"}, OLD], ids=["zip", "old"])
def test_every_truncation_is_refused(options):
    whole = saved({"x": tt.ones(3)}, **options)
    for length in range(len(whole)):
        with pytest.raises(tt.FileFormatError):
            loaded(whole[:length])


def test_a_changed_byte_of_an_archive_is_refused_or_harmless():
    whole = saved({"x": tt.arange(3.0), "y": tt.ones(3)}, format="torch")
    for position in range(len(whole)):
        for mask in (1, 255):
            damaged = bytearray(whole)
            damaged[position] ^= mask
            try:
                assert_equal(loaded(damaged), {"x": tt.arange(3.0), "y": tt.ones(3)})
            except tt.FileFormatError as error:
                assert "cannot load" in str(error)


def mutated(whole, rng):
    damaged = bytearray(whole)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, other = rng.randrange(len(damaged)), rng.randrange(len(damaged))
        damaged[at : at + rng.choice([0, 1, 1, 1, 2])] = rng.choice(
            [
                rng.randbytes(1),
                whole[other : other + rng.randrange(12)],
                rng.choice([b"N", b")", b"]", b"}", b"\x88", value(-1), value(HUGE), value("a")]),
            ]
        )
    return damaged


def fuzz(seed, count):
    """Old files have no checksums, so damage reaches all of the reader."""
    arrays = pickle.dumps([np.arange(2.0), np.int8(1), np.array([None]), {1j}, collections.Counter("a")], 2)[
        2:-1
    ]
    samples = [saved(each, **OLD) for each in contents().values()]
    rng, refused = random.Random(seed), 0
    for _ in range(count):
        whole = rng.choice([*samples, arrays, arrays, tarred()[:5000]])
        head = 120 if whole in samples and rng.random() < 0.9 else 0
        damaged = whole[:head] + mutated(whole[head:], rng)
        try:
            repr(tt.load(io.BytesIO(zipped(damaged) if whole is arrays else damaged), "cpu"))
        except tt.FileFormatError:
            refused += 1
    return refused


def test_random_damage_leaks_no_other_error():
    assert 1000 < fuzz(0, 2000) < 2000
