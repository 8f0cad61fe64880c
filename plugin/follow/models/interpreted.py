"""The dotted names whose models are in `prelude`."""

from __future__ import annotations

from functools import cache, partial
from pathlib import Path
from typing import Any, Final

from ..core.natives import DEFERRED
from ..core.state import Source
from ..project import parse
from ..syntax.imports import module_at, start
from ..syntax.scopes import find_name

_FOLDER: Final = Path(__file__).parents[1] / "prelude"
_HOMES: Final = {
    "iterating": {
        "builtins": "sum:sum_ any:any_ all:all_ map:map_ filter:filter_",
        "itertools": "accumulate chain product pairwise zip_longest starmap",
        "functools": "reduce partial wraps cache lru_cache:cache cached_property",
        "operator": "itemgetter attrgetter",
        "contextlib": "nullcontext suppress",
    },
    "queues": {"collections": "deque"},
    "scripts": {
        "argparse": "ArgumentParser",
        "tqdm": "tqdm trange",
        "tqdm.auto": "tqdm trange",
        "tyro": "cli",
    },
    "tables": {
        "collections": "Counter",
        "sklearn.model_selection": "train_test_split",
        "sklearn.preprocessing": "StandardScaler:Scaler MinMaxScaler:Scaler RobustScaler:Scaler",
    },
    "vision": {
        "torchvision.datasets": """MNIST FashionMNIST:MNIST KMNIST:MNIST CIFAR10:CIFAR CIFAR100:CIFAR
            ImageFolder""",
        "torchvision.transforms": """Compose ToTensor Resize Grayscale CenterCrop:Crop RandomCrop:Crop
            RandomResizedCrop:Crop Normalize:Keeping RandomHorizontalFlip:Keeping RandomVerticalFlip:Keeping
            ColorJitter:Keeping RandomErasing:Keeping RandomAffine:Keeping GaussianBlur:Keeping
            RandomGrayscale:Keeping AutoAugment:Keeping RandAugment:Keeping""",
    },
    "training": {
        "torch.utils.data": "Dataset IterableDataset TensorDataset Subset ConcatDataset random_split",
        "torch.nn": "DataParallel DistributedDataParallel",
        "torch.optim.swa_utils": "AveragedModel",
        "torch.autograd": "Function",
        "torch.autograd.function": "Function",
        "torch.nn.modules.utils": "_ntuple _single _pair _triple _quadruple",
    },
}


@cache
def _source(file: Path) -> Source:
    tree = parse.__wrapped__(file.read_text("utf-8"))
    assert tree is not None
    return Source(str(file), tree, is_users=False)


def _model(file: Path, name: str) -> Any:
    module = module_at(file, file.stem)
    if not module.is_started:
        start(module, _source(file))
    return find_name(module.scope, name)


for _file, _packages in _HOMES.items():
    for _package, _names in _packages.items():
        for _name in _names.split():
            DEFERRED[f"{_package}.{_name.partition(':')[0]}"] = partial(
                _model, _FOLDER / f"{_file}.py", _name.rpartition(":")[2]
            )
