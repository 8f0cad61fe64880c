"""How many shape and dtype bugs does mypy find? `python -m tests.examples.mutation [EXAMPLE ...]`

Each mutant is an example with one small change. Of those that fail when run, mypy should report nearly all.
"""

import argparse
import ast
import copy
import tempfile
import warnings
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ..typing.running import check_sources
from .programs import TINY_RUNS, run_tiny

# For each call, the positions of the arguments that are axes, and of those that are sizes.
EVERY = slice(None)
AXES = {
    **dict.fromkeys(("transpose", "permute", "unsqueeze", "squeeze", "flatten", "flip"), EVERY),
    **dict.fromkeys(("size", "unbind", "index_add_"), slice(1)),
}
SIZES = {
    **dict.fromkeys(
        ("view", "reshape", "expand", "repeat", "zeros", "ones", "empty", "randn", "rand"), EVERY
    ),
    **dict.fromkeys(("arange", "full", "chunk", "topk", "repeat_interleave"), slice(1)),
    **dict.fromkeys(("one_hot", "multinomial", "max_pool2d", "interpolate"), slice(1, 2)),
    "randint": slice(-1, None),
    "causal_lower_right": EVERY,
}
OTHER_DTYPES = {
    "float": ("double", "long"),
    "float32": ("float64", "int64"),
    "long": ("float",),
    "bool": ("float",),
}
REORDERING = ("transpose", "permute", "t", "T", "mT")


class Mutant(NamedTuple):
    path: Path
    line: int
    kind: str
    before: str
    after: str
    source: str

    def __str__(self):
        return f"{self.path.name}:{self.line}: {self.kind}: {self.before}  ->  {self.after}"


def name_of(node):
    target = node.func if isinstance(node, ast.Call) else node
    return getattr(target, "attr", None) or getattr(target, "id", "")


def literal(node):
    try:
        return ast.literal_eval(node)
    except ValueError:
        return None


def spread(nodes):
    """The nodes, with a tuple's items in its place."""
    return [item for node in nodes for item in (node.elts if isinstance(node, ast.Tuple) else [node])]


def axes_of(call):
    return spread(
        call.args[AXES.get(name_of(call), slice(0))] + [k.value for k in call.keywords if k.arg == "dim"]
    )


def sizes_of(call):
    """The sizes given to an operator, or to the constructor of a layer, a model or a config."""
    is_constructor = name_of(call)[:1].isupper() and not name_of(call).startswith(("Adam", "Cosine", "Data"))
    if is_constructor:
        given = call.args + [keyword.value for keyword in call.keywords]
    else:
        given = call.args[SIZES.get(name_of(call), slice(0))]
    return [node for node in spread(given) if is_size(node)]


def is_size(node):
    if literal(node) is not None:
        return type(literal(node)) is int and literal(node) >= 0
    if isinstance(node, ast.BinOp):
        return is_size(node.left) and is_size(node.right)
    if isinstance(node, ast.Call):
        return name_of(node) in ("size", "len")
    return isinstance(node, (ast.Name, ast.Attribute))


def rewritten(node, replacements):
    """The text of `node` with some of the nodes inside it replaced."""
    return ast.unparse(copy.deepcopy(node, {id(old): new for old, new in replacements}))


def swaps(node, items):
    for first, second in pairwise(items):
        yield "swap axes", rewritten(node, [(first, second), (second, first)])


def call_changes(call):
    name = name_of(call)
    axes = [axis for axis in axes_of(call) if type(literal(axis)) is int]
    if name == "permute":
        yield from swaps(call, axes)
    else:
        for axis in axes:
            for neighbour in (literal(axis) - 1, literal(axis) + 1):
                yield "swap axes", rewritten(call, [(axis, ast.Constant(neighbour))])
    sizes = sizes_of(call)
    yield from swaps(call, sizes)
    for size in sizes:
        larger = (
            ast.Constant(size.value + 1) if literal(size) else ast.BinOp(size, ast.Add(), ast.Constant(1))
        )
        yield "change a size", rewritten(call, [(size, larger)])
    if isinstance(call.func, ast.Attribute):
        receiver = f"({ast.unparse(call.func.value)})"
        if name in REORDERING:
            yield "drop a transpose", receiver
        elif name in OTHER_DTYPES:
            yield "change a dtype", receiver
            yield from (("change a dtype", f"{receiver}.{other}()") for other in OTHER_DTYPES[name])
        elif receiver == "(tt)" and name in SIZES and all(k.arg != "dtype" for k in call.keywords):
            yield "change a dtype", f"{ast.unparse(call)[:-1]}, dtype=tt.float64)"


def changes(node):
    """Each kind of change that applies to an expression, and the expression's new text."""
    if isinstance(node, ast.Call):
        yield from call_changes(node)
    elif isinstance(node, ast.Attribute) and node.attr in ("T", "mT"):
        yield "drop a transpose", ast.unparse(node.value)
    elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == "tt":
        yield from (("change a dtype", f"tt.{other}") for other in OTHER_DTYPES.get(node.attr, ()))
    elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Tuple):
        yield from swaps(node, node.slice.elts)
    elif isinstance(node, ast.Assign) and name_of(node.value) == "shape":
        yield from swaps(node, spread(node.targets))


def code_in(node):
    """The nodes below this one, apart from annotations, which say what the code should do."""
    for field, value in ast.iter_fields(node):
        if field not in ("annotation", "returns", "bases"):
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield child
                    yield from code_in(child)


def mutants_of(path):
    source = path.read_text()
    lines, seen = source.splitlines(keepends=True), set()
    definitions = [
        each for each in ast.parse(source).body if isinstance(each, (ast.FunctionDef, ast.ClassDef))
    ]
    for node in (node for definition in definitions for node in code_in(definition)):
        for kind, text in changes(node):
            head = "".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
            tail = lines[node.end_lineno - 1][node.end_col_offset :] + "".join(lines[node.end_lineno :])
            if text != ast.unparse(node) and (node, text) not in seen:
                seen.add((node, text))
                yield Mutant(path, node.lineno, kind, ast.unparse(node), text, head + text + tail)


def fails(mutant):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            run_tiny(mutant.path, mutant.source)
        except SyntaxError:
            raise
        except Exception:
            return True
    return False


def failing_mutants(paths, every=1):
    for path in paths:
        run_tiny(path, path.read_text())
    mutants = [mutant for path in paths for mutant in mutants_of(path)]
    return sorted(filter(fails, mutants[::every]))


def survivors_among(mutants, folder):
    """The mutants in which one run of mypy finds no error."""
    sources = {f"mutant_{number}": mutant.source for number, mutant in enumerate(mutants)}
    originals = {f"original_{path.stem}": path.read_text() for path in {each.path for each in mutants}}
    errors = [each for each in check_sources(folder, sources | originals) if each.severity == "error"]
    # A false alarm in an example would count as finding each of its mutants.
    assert not [each for each in errors if each.file.startswith("original")]
    reported = {each.file for each in errors}
    return [mutant for name, mutant in zip(sources, mutants) if f"{name}.py" not in reported]


def main():
    parser = argparse.ArgumentParser("python -m tests.examples.mutation", description=__doc__)
    names = {path.stem: path for path in TINY_RUNS}
    parser.add_argument("examples", nargs="*", metavar="EXAMPLE", help=f"any of {', '.join(names)}")
    chosen = parser.parse_args().examples or names
    if unknown := set(chosen) - set(names):
        parser.error(f"no example is named {', '.join(unknown)}")
    mutants = failing_mutants([names[name] for name in chosen])
    with tempfile.TemporaryDirectory() as folder:
        survivors = survivors_among(mutants, Path(folder))
    print(*survivors, sep="\n")
    for group in (lambda mutant: mutant.path.name, lambda mutant: mutant.kind):
        missed = Counter(map(group, survivors))
        print()
        for name, count in Counter(map(group, mutants)).items():
            print(f"{name:24}{count - missed[name]:4} of {count}")
    found = len(mutants) - len(survivors)
    print(f"\nmypy reports {found} of {len(mutants)} mutants that fail when run: {found / len(mutants):.1%}")


if __name__ == "__main__":
    main()
