"""The pieces of text that every part of a stub is made of."""

from __future__ import annotations

import inspect
import textwrap

from plugin import names

from .annotations import Module

# Leaves room for the quotes, at the depth of a method inside an `else`.
_DOCSTRING_WIDTH = 92


def indented(lines: list[str]) -> list[str]:
    return textwrap.indent("\n".join(lines), "    ").splitlines()


def docstring(text: str | None) -> list[str]:
    if not text:
        return indented(["..."])
    paragraphs = inspect.cleandoc(text).split("\n\n")
    wrapped = "\n\n".join(
        f"{each}\n"
        if each.startswith(">>>")
        else textwrap.fill(each, _DOCSTRING_WIDTH, break_on_hyphens=False)
        for each in paragraphs
    )
    return indented([f'"""{wrapped}"""'])


def summary(text: str | None) -> list[str]:
    """Only the first paragraph, for a docstring that many declarations repeat."""
    return docstring(text and text.partition("\n\n")[0])


def stub_class(fullname: str, bases: list[str], doc: str, members: list[str]) -> list[str]:
    """A class that exists only for checkers."""
    header = f"class {fullname.rpartition('.')[2]}({', '.join(bases)}):"
    return ["@type_check_only", header, *docstring(doc), *indented(members)]


def unless_plugin(module: Module, lines: list[str], otherwise: list[str] | None = None) -> list[str]:
    """Declarations that the plugin, which knows better, never sees.

    Without it both branches count. mypy then keeps the first, and pyright reads a plain function after
    overloads as their implementation, which gives them its docstring.
    """
    block = [f"if not {module.static(names.PLUGIN_FLAG)}:", *indented(lines)] if lines else []
    return [*block, "else:", *indented(otherwise)] if otherwise else block
