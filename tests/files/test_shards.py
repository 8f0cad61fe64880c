import io
import json

import pytest

import typedtensor as tt

from .samples import assert_equal

WEIGHTS = {"b": tt.ones(2), "a": tt.zeros(1, dtype=tt.bfloat16), "c": tt.arange(3)}


def write_index(folder, name="model.safetensors.index.json", encoding="utf-8", **shard_of):
    index = {"metadata": {"total_size": 34}, "weight_map": {"b": "1", "a": "2", "c": "1"} | shard_of}
    (folder / name).write_text(json.dumps(index, indent=2), encoding)
    return folder / name


def write_shards(folder, **options):
    tt.save({key: WEIGHTS[key] for key in "bc"}, folder / "blob", **options)
    (folder / "1").symlink_to("blob")
    tt.save({"a": WEIGHTS["a"]}, folder / "2", **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("name", "format"), [("model.safetensors", None), ("pytorch_model.bin", "torch")])
def test_an_index_or_its_folder_loads_as_one_dict(name, format, encoding, tmp_path):
    write_shards(tmp_path, format=format)
    index = write_index(tmp_path, f"{name}.index.json", encoding)
    with index.open("rb") as opened:
        for file in (index, tmp_path, opened):
            assert_equal(tt.load(file), WEIGHTS)
    with pytest.raises(tt.FileFormatError, match="needs a path"):
        tt.load(io.BytesIO(index.read_bytes()))


def test_a_folder_with_one_file(tmp_path):
    tt.save(WEIGHTS, tmp_path / "model.safetensors")
    assert_equal(tt.load(tmp_path), WEIGHTS)


@pytest.mark.parametrize(
    ("shard", "cause"),
    [
        ("3", "'3' is missing"),
        ("1", "'1' lacks 'a'"),
        ("../2", "outside its folder"),
        ("/2", "outside its folder"),
        ("half", "in its shard 'half', it is truncated"),
        ("model.safetensors.index.json", "in its shard 'model"),
        (2, "no weight_map"),
    ],
)
def test_a_fault_names_its_shard(shard, cause, tmp_path):
    write_shards(tmp_path)
    (tmp_path / "half").write_bytes((tmp_path / "2").read_bytes()[:-1])
    with pytest.raises(tt.FileFormatError, match=cause):
        tt.load(write_index(tmp_path, a=shard))
