"""Writes the API reference from the live objects, as the site is built."""

from __future__ import annotations

import enum
import inspect
import itertools
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

from stubs.declarations import definition_of, entry_of, function_of
from stubs.overloads import Text
from stubs.public import public_definitions
from typedtensor import Tensor

# Each page, and where its contents are defined. The longest match wins.
PAGES = {
    "Checking": "_checks _verify _rules.size_types testing",
    "Tensors and dtypes": "_core _rules.dtypes _backends _ops.tensor _api.constructors _api.dtype_info",
    "Creation": "_ops.creation",
    "Random numbers": "_ops.random _api.seeding _api.sobol",
    "Views and joins": "_ops.views",
    "Indexing": "_ops.indexing",
    "Pointwise": "_ops.pointwise _ops.lists",
    "Reductions": "_ops.reductions",
    "Products": "_ops.products",
    "Linear algebra": "_ops.linalg",
    "Spectra": "_ops.spectral",
    "Activations and norms": "_ops.activations _ops.normalization",
    "Convolution and pooling": "_ops.spatial",
    "Attention and recurrence": "_ops.attention _ops.recurrent nn.attention",
    "Losses": "_ops.losses",
    "Layers": "nn.modules nn.parameter",
    "Tools for layers": "nn einops",
    "Autograd": "autograd _api.autograd func utils.checkpoint",
    "Optimisers": "optim amp",
    "Data": "utils.data",
    "Distributions": "distributions",
    "Files": "_files hub serialization",
    "Devices and settings": "_api accelerator backends compiler cpu cuda profiler",
    "Several processes": "distributed multiprocessing nn.parallel",
    "Other kinds of tensor": "_kinds",
    "Errors": "_rules.errors",
    "The rest": "",
}


@dataclass
class _Entry:
    """One definition, under all of its names."""

    definition: Any
    names: list[str] = field(default_factory=list)
    keywords: dict[str, None] = field(default_factory=dict)
    symbol: str | None = None
    spread: str | None = None
    is_property: bool = False

    def add(self, path: str, value: Any) -> None:
        self.is_property = isinstance(value, property)
        if entry := entry_of(function_of(value)):
            self.symbol, self.spread = entry.operator.symbol, entry.spread
            offered = {"inplace": entry.takes_inplace, "out": entry.takes_out, "requires_grad": entry.creates}
            self.keywords |= {name: None for name, is_offered in offered.items() if is_offered}
            if entry.infix:
                return
        self.names.append(_spelt(path))

    @property
    def name(self) -> str:
        """A function before a method, and either before its in-place form."""
        return min(self.names, key=lambda name: (name.endswith("_"), name.startswith("Tensor.")))

    @property
    def place(self) -> str:
        """The module that defines it. The tensor classes claim to come from the package itself."""
        return str(self.definition.__module__).partition(".")[2] or "_core.tensor.base"

    def markdown(self) -> Iterator[str]:
        yield f"### `{self.name}`"
        if not (self.is_property or isinstance(self.definition, enum.EnumType)):
            yield _code(self.name + _signature(self.definition, self.spread), "python")
        yield from _paragraphs(self.definition.__doc__)
        others = [name for name in self.names if name != self.name and not name.startswith("nn.modules.")]
        if also := [*others, *filter(None, [self.symbol]), *(f"{name}=" for name in self.keywords)]:
            yield "Also: " + ", ".join(f"`{each}`" for each in also) + "."


def _spelt(path: str) -> str:
    path = path.replace("nn.functional.", "F.") if path.startswith("nn.") else path
    return path if path.startswith(("Tensor.", "nn.", "F.")) else f"tt.{path}"


def _code(text: str, language: str) -> str:
    return f"```{language}\n{text}\n```"


def _default(value: Any) -> Any:
    if value is inspect.Parameter.empty:
        return value
    return Text(getattr(value, "name", None) or ("..." if " at 0x" in repr(value) else repr(value)))


def _signature(definition: Any, spread: str | None = None) -> str:
    try:
        signature = inspect.signature(definition)
    except ValueError:
        # A class that keeps a built-in constructor.
        return ""
    parameters = [
        each.replace(annotation=each.empty, default=_default(each.default))
        for each in signature.parameters.values()
        if each.name not in ("self", "cls")
    ]
    text = str(inspect.Signature(parameters))
    return re.sub(rf"\b{spread}\b(, \*(?=,))?", f"*{spread}", text) if spread else text


def _paragraphs(docstring: str | None) -> Iterator[str]:
    for each in inspect.cleandoc(docstring or "").split("\n\n"):
        if each.startswith(">>>"):
            yield _code(each, "pycon")
        else:
            # Outside code, a star belongs to a shape such as [*spatial].
            yield re.sub(r"(`[^`]*`)|\*", lambda found: found[1] or r"\*", " ".join(each.split()))


def _members(cls: type, public: set[Any]) -> Iterator[str]:
    """The described methods and properties that it does not get from another class of the reference."""
    listed = {each for base in cls.__mro__[1:] if base in public for each in base.__mro__}
    for name in dir(cls):
        owner = next((base for base in cls.__mro__ if name in vars(base)), object)
        if name.startswith("_") or owner in listed or not owner.__module__.startswith("typedtensor"):
            continue
        member = vars(owner)[name]
        if (
            inspect.isfunction(function := function_of(member))
            and function.__doc__
            and function not in public
        ):
            call = "" if isinstance(member, property) else _signature(function)
            first, *rest = _paragraphs(function.__doc__)
            yield from (f"**`{name}{call}`**: {first}", *rest)


def _entries() -> list[_Entry]:
    entries: dict[Any, _Entry] = {}
    for path, value in public_definitions().items():
        name = path.rpartition(".")[2]
        is_private = name.startswith("_") and not name.startswith(("__", "_foreach"))
        if not is_private and not re.search(r"Tensor\dD$", name):
            definition = value if inspect.isclass(value) else definition_of(function_of(value))
            entries.setdefault(definition, _Entry(definition)).add(path, value)
    return [each for each in entries.values() if each.names and each.definition.__doc__]


def _page_of(entry: _Entry) -> str:
    places = {place: title for title, text in PAGES.items() for place in text.split(" ")}
    return places[
        max((each for each in places if not each or f"{entry.place}.".startswith(f"{each}.")), key=len)
    ]


def _page(title: str, entries: list[_Entry], public: set[Any]) -> Iterator[str]:
    yield f"# {title}"
    entries = sorted(entries, key=lambda each: (each.place, each.name.lower()))
    for place, group in itertools.groupby(entries, lambda each: each.place):
        yield f"## {place.removesuffix('.api').rpartition('.')[2].replace('_', ' ').strip().capitalize()}"
        yield next(_paragraphs(sys.modules[f"typedtensor.{place}"].__doc__))
        for entry in group:
            yield from entry.markdown()
            if inspect.isclass(entry.definition) and entry.definition is not Tensor:
                yield from _members(entry.definition, public)


def _path(title: str) -> str:
    return f"reference/{title.lower().replace(' ', '-')}.md"


def on_config(config: MkDocsConfig) -> None:
    section = next(each["Reference"] for each in config.nav if "Reference" in each)  # type: ignore[union-attr]
    section += map(_path, PAGES)


def on_files(files: Files, config: MkDocsConfig) -> None:
    entries = _entries()
    public = {each.definition for each in entries}
    pages: dict[str, list[_Entry]] = {title: [] for title in PAGES}
    for entry in entries:
        pages[_page_of(entry)].append(entry)
    for title, held in pages.items():
        files.append(File.generated(config, _path(title), content="\n\n".join(_page(title, held, public))))
