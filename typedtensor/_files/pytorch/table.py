"""The fixed table of names that a pickle may use. Each stands for something of ours."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from ..classes import TRUSTED
from ..limits import Budget

Make = TypeVar("Make", bound=Callable[..., Any])


class Request(NamedTuple):
    """What a maker gets before the pickle's own arguments."""

    budget: Budget
    encoding: str
    # A maker that needs its object's state takes it from here. What is left becomes attributes.
    states: list[Any]


@dataclass(frozen=True, repr=False)
class Maker:
    name: str
    make: Callable[..., Any]

    def __repr__(self) -> str:
        return f"<{self.name}>"


# What a name stands for as a value, and what calling it does.
CONSTANTS: dict[str, Any] = {}
MAKERS: dict[str, Maker] = {}


def makes(*names: str) -> Callable[[Make], Make]:
    def register(make: Make) -> Make:
        MAKERS.update({name: Maker(name, make) for name in names})
        return make

    return register


def is_known(name: str) -> bool:
    return name in CONSTANTS or name in MAKERS or name in TRUSTED


def refusal(names: list[str]) -> str:
    listed = ", ".join(each if each.isprintable() else repr(each) for each in names[:8]) + ", ..." * (
        len(names) > 8
    )
    if any(name.startswith("torch.nn.modules.") for name in names):
        advice = "it holds a whole model, so save its state_dict() from PyTorch"
    elif all(name.startswith("torch.") for name in names):
        advice = "typedtensor has nothing for that, so convert it in PyTorch"
    else:
        advice = "if a class is yours to trust, pass it to serialization.add_safe_globals"
    return f"it names {listed}, and loading runs no code from a file; {advice}"
