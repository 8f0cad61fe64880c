"""The methods of strings."""

from __future__ import annotations

import string
from functools import partial
from typing import Any

from ..core.findings import fail
from ..core.natives import NAMES, method, models, models_class
from ..core.state import MAX_ITEMS, run
from ..core.values import OPAQUE, Many, Stream, unknown_bool
from ..objects.comparing import is_definite
from ..objects.iteration import collect
from ..objects.text import formatted, is_modest, is_printable, joined, limited

# Each gives no more text than a few times what it gets.
_PLAIN = """lower upper title capitalize casefold strip lstrip rstrip split rsplit splitlines partition
    rpartition startswith endswith find rfind index count isdigit isalpha isalnum isnumeric isupper islower
    isspace removeprefix removesuffix __len__ __add__ __contains__ __getitem__"""


def _plainly(name: str, text: str, *arguments: Any, **keywords: Any) -> Any:
    bounds = [
        part
        for each in arguments
        for part in ((each.start, each.stop, each.step) if type(each) is slice else [each])
    ]
    if not is_definite([*bounds, *keywords.values()]):
        return unknown_bool() if name in ("__contains__", "startswith", "endswith") else OPAQUE
    run.spend(len(text) // 64)
    try:
        result = getattr(str, name)(text, *arguments, **keywords)
    except (IndexError, ValueError) as error:
        return fail(error, "index" * (run.is_certain and name == "__getitem__"))
    return (
        limited(result)
        if type(result) is str
        else run.journal.born(result)
        if type(result) is list
        else result
    )


for _name in _PLAIN.split():
    method(str, _name)(partial(_plainly, _name))


@method(str, "replace")
def _replace(text: str, old: str, new: str, count: int = -1) -> Any:
    is_small = (text.count(old) + 1) * str.__len__(new) <= MAX_ITEMS
    return _plainly("replace", text, old, new, count) if is_small else OPAQUE


@method(str, "__mul__ __rmul__")
def _repeat(text: str, times: Any) -> Any:
    if type(times) is float:
        return NotImplemented
    return limited(text * times) if type(times) is int and len(text) * times <= MAX_ITEMS else OPAQUE


@method(str, "zfill")
def _pad(text: str, width: Any) -> Any:
    return text.zfill(width) if type(width) is int and width < 1000 else OPAQUE


@method(str, "join")
def _join(separator: str, parts: Any) -> Any:
    found = collect(parts)
    return OPAQUE if isinstance(found, Many) else joined(separator, found)


@method(str, "__mod__")
def _interpolate(template: str, values: Any) -> Any:
    return limited(template % values) if is_modest(template) and is_printable(values) else OPAQUE


@method(str, "format")
def _format(template: str, /, *arguments: Any, **keywords: Any) -> Any:
    """A field is a position or a name. One that goes on to an attribute is not followed."""
    parts: list[Any] = []
    given, count = {**{str(i): each for i, each in enumerate(arguments)}, **keywords}, 0
    for text, name, spec, conversion in string.Formatter().parse(template):
        parts.append(text)
        if name is not None:
            value = given.get(name or str(count), OPAQUE)
            count += not name
            is_simple = "{" not in (spec or "") and conversion in (None, "r", "s", "a")
            parts.append(formatted(value, spec, conversion or "") if is_simple else OPAQUE)
    return joined("", parts)


method(str, "__iter__")(lambda text: Stream(iter(text)))
models_class(str)(lambda value="", *encoding: OPAQUE if encoding else formatted(value, "", "s"))
models("builtins.repr")(lambda value: formatted(value, "", "r"))
models("builtins.format")(lambda value, spec="": formatted(value, spec))
models("builtins.chr")(lambda code: chr(code) if type(code) is int else OPAQUE)
models("builtins.ord")(lambda letter: ord(letter) if type(letter) is str else OPAQUE)
for _name in ("ascii_letters", "ascii_lowercase", "ascii_uppercase", "digits", "punctuation", "printable"):
    NAMES[f"string.{_name}"] = getattr(string, _name)
