"""PyTorch's module paths, and the names that are left out."""

import importlib
import inspect
import operator
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import typedtensor as tt
from tests.oracle import torch
from tests.typing.running import check_sources, environment
from typedtensor._porting.importing import origins, qualified
from typedtensor._porting.left_out import IMPORTABLE, LEFT_OUT
from typedtensor._porting.paths import PATHS

ROOT = Path(tt.__file__).parent.parent
LEFT_OUT_PATHS = [path.lstrip("+") for paths in LEFT_OUT.values() for path in paths.split()]


@pytest.mark.parametrize("path", PATHS)
def test_each_name_is_our_own_object_under_a_path_that_pytorch_has(path):
    module = importlib.import_module(qualified(path))
    for name, (source, ours) in origins(path).items():
        if not inspect.ismodule(found := getattr(module, name)):
            assert found is getattr(importlib.import_module(source), ours)
    # Found without importing, since PyTorch's compiler takes seconds to load.
    place = Path(torch.__file__).parent.joinpath(*filter(None, path.split(".")))
    assert place.is_dir() or any(place.parent.glob(f"{place.name}.*")) or operator.attrgetter(path)(torch)


def test_paths_work_in_a_fresh_process_and_load_nothing_early():
    program = """
import sys, typedtensor as torch
assert "typedtensor.nn" not in sys.modules
assert torch.nn.modules.batchnorm._BatchNorm and torch.utils.data.dataloader.default_collate
from typedtensor.nn.utils.weight_norm import WeightNorm
import typedtensor.nn.utils.spectral_norm
assert callable(torch.nn.utils.weight_norm) and callable(torch.nn.utils.spectral_norm)
from typedtensor.nn.modules import *
from typedtensor.optim.lr_scheduler import _LRScheduler
from typedtensor.jit.annotations import List
assert Linear is torch.nn.Linear
"""
    subprocess.run([sys.executable, "-c", program], env=environment(), check=True)


def test_mypy_knows_every_path(tmp_path):
    lines = ["import typedtensor as torch"]
    for path in PATHS:
        names = [name for name in origins(path) if f"{path}.{name}" not in PATHS]
        lines += [f"from {qualified(path)} import {name} as _{len(lines)}_{name}" for name in names]
    imported = "\n".join(lines)
    used = """
import typedtensor as torch
from typedtensor.optim.lr_scheduler import _LRScheduler

class Schedule(_LRScheduler): ...
class Norm(torch.nn.modules.batchnorm._BatchNorm): ...
torch.backends.cudnn.benchmark = True
torch.utils.data.dataloader.default_collate([1])
torch.cuda.amp.GradScaler(enabled=False)
torch.nn.utils.weight_norm(torch.nn.Linear(2, 3))
assert torch.__version__ >= (2, 0) and torch.__version__ >= "2.0"
model = torch.compile(torch.nn.Linear(2, 3), mode="max-autotune")
model(torch.autograd.Variable(torch.zeros(5, 4)))
torch.optim.Adamm
"""
    messages = check_sources(tmp_path, {"imported": imported, "used": used}, "--strict")
    assert [each.line for each in messages] == [13, 14], messages


@pytest.mark.parametrize("path", [path for path in LEFT_OUT_PATHS if path not in IMPORTABLE])
def test_a_name_that_is_left_out_says_so_and_counts_as_absent(path):
    parent, _, name = path.replace("*", "anything").rpartition(".")
    module = importlib.import_module(qualified(parent))
    assert not hasattr(module, name)
    with pytest.raises(tt.UnsupportedError, match="leaves out"):
        getattr(module, name)
    for statement in (f"import {module.__name__}.{name}", f"from {module.__name__} import {name}"):
        with pytest.raises(
            ImportError, match=rf"leaves out PyTorch's `\S*{name}`: .*(Use|use|Save|Start|Subclass)"
        ):
            exec(statement)


@pytest.mark.parametrize("path", sorted(IMPORTABLE))
def test_a_name_that_can_only_be_imported_says_so_when_it_is_called(path):
    parent, _, name = path.rpartition(".")
    found = getattr(importlib.import_module(qualified(parent)), name)
    with pytest.raises(tt.UnsupportedError, match=rf"leaves out PyTorch's `{path}\S*`: .*(Use|Save|Start)"):
        (found.Anything if inspect.ismodule(found) else found)(tt.nn.Identity())


def test_such_names_serve_a_library_that_never_calls_them():
    program = """
import abc, typedtensor as torch
from typedtensor.distributed.fsdp import FullyShardedDataParallel, ShardingStrategy
from typedtensor.distributed.tensor._utils import compute_local_shape_and_global_offset
from typedtensor.distributed.tensor import DTensor, Shard
import typedtensor.distributed.algorithms.join

def shard(mesh: torch.distributed.device_mesh.DeviceMesh | None, how=ShardingStrategy.FULL_SHARD): ...
class Mode(torch.overrides.TorchFunctionMode, abc.ABC):
    def __init__(self): ...

assert not isinstance(torch.ones(1), DTensor) and Shard(0) == Shard(0) != Shard(1)
assert len({torch.ops.aten._softmax.default, torch.ops.aten._softmax.default, torch.ops.aten.mm.default}) == 2
assert not hasattr(Mode, "anything") and not hasattr(DTensor, "_fields")
try:
    Mode()
except torch.UnsupportedError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", program], env=environment(), capture_output=True, text=True)
    assert "leaves out PyTorch's `overrides.TorchFunctionMode`" in done.stdout, done.stderr


def test_the_manual_lists_what_is_left_out():
    manual = (ROOT / "docs" / "porting.md").read_text("utf-8")
    listed = set(re.findall(r"[\w.]+", manual.partition("## What is left out")[2]))
    public = [path.removesuffix(".*") for path in LEFT_OUT_PATHS if not re.search(r"(^|\.)_", path)]
    assert [path for path in public if not {path, path.partition(".")[2]} & listed] == []


def test_a_name_that_nobody_has_is_an_ordinary_error():
    with pytest.raises(AttributeError, match=r"'typedtensor\.optim' has no attribute 'Adamm'"):
        tt.optim.Adamm  # noqa: B018
    assert importlib.util.find_spec("typedtensor.nothing") is None


def test_the_version_follows_pytorchs():
    assert tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"] == str(
        tt.__version__
    )
    assert tt.__version__.split(".")[:3] == torch.__version__.partition("+")[0].split(".")
    for other in ("1.9", "2.0", "2.4.1", "2.9.0a0", "2.14", "10.0", (2, 2), (2, 14, 0), "master"):
        for compare in ("__lt__", "__le__", "__eq__", "__gt__", "__ge__"):
            assert getattr(tt.__version__, compare)(other) == getattr(torch.__version__, compare)(other)
