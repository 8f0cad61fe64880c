"""Which top-level statements an edit reaches, going by the names that they define and use."""

from __future__ import annotations

import ast
from typing import NamedTuple

from ..display.programs import Program

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Names(NamedTuple):
    defined: frozenset[str]
    used: frozenset[str]


# By the text of each statement.
Outline = dict[str, Names]


def _lines_of(statement: ast.stmt) -> range:
    first = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
    return range(first, (statement.end_lineno or first) + 1)


def _names_of(statement: ast.stmt) -> Names:
    defined, used = set[str](), set[str]()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name):
            (used if isinstance(node.ctx, ast.Load) else defined).add(node.id)
        elif isinstance(node, ast.alias):
            defined.add(node.asname or node.name.partition(".")[0])
    return Names(
        frozenset([statement.name] if isinstance(statement, _DEFINITIONS) else defined), frozenset(used)
    )


def reached(program: Program, earlier: Outline) -> tuple[set[int], Outline]:
    """The lines of the script, of what was edited and of all that uses it; and the outline for next time."""
    outline: Outline = {}
    fresh: set[int] = set()
    waiting = []
    for statement in program.tree.body:
        lines = _lines_of(statement)
        text = "\n".join(program.lines[lines.start - 1 : lines.stop - 1])
        outline[text] = earlier.get(text) or _names_of(statement)
        if text not in earlier or not isinstance(statement, _DEFINITIONS):
            fresh.update(lines)
        waiting.append((outline[text], lines))
    either = earlier | outline
    changed = {name for text in earlier.keys() ^ outline.keys() for name in either[text].defined}
    while users := [each for each in waiting if not each[0].used.isdisjoint(changed)]:
        waiting = [each for each in waiting if each[0].used.isdisjoint(changed)]
        changed = {name for names, _ in users for name in names.defined}
        fresh.update(line for _, lines in users for line in lines)
    return fresh, outline
