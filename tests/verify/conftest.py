import importlib
from types import SimpleNamespace
from typing import Literal

import pytest

from ..checks.common import B, T
from ..optional import require


@pytest.fixture(params=["typedtensor", "torch"])
def lib(request):
    """One library's names, and the hints and `verify` for it."""
    api = require(request.param, "to verify its models")
    hints = importlib.import_module("typedtensor.torch" if request.param == "torch" else "typedtensor")
    api.manual_seed(0)

    class Model(api.nn.Module):
        def __init__(self, run, **members):
            super().__init__()
            self.run = run
            for name, member in members.items():
                setattr(self, name, member)

        def forward(self, *inputs, **named):
            return self.run(self, *inputs, **named)

    return SimpleNamespace(
        api=api,
        nn=api.nn,
        F=api.nn.functional,
        hints=hints,
        verify=hints.verify,
        Model=Model,
        rows=hints.FloatTensor2D[B, Literal[8]],
        steps=hints.FloatTensor3D[B, T, Literal[8]],
        tokens=hints.LongTensor2D[B, T],
    )
