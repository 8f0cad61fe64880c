"""`python -m tests.opinfo.static [PATTERN ...]` has mypy check the samples, written with literal sizes."""

import argparse
import ast
import math
import re
import tempfile
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import typedtensor as tt
from typedtensor._rules.shapes import MAX_RANK

from ..oracle import name_of, ours, torch
from ..typing.running import check_sources, revealed
from .adapters import CALLS
from .checks import copied, run, tensors_in
from .database import adapter, error_samples, function, is_function, lookup, matching, samples

DTYPES = (torch.float32, torch.int64, torch.bool, torch.complex64)
CALLS_IN_A_MODULE = 200
SUSPECT = {"tensor-broadcast", "tensor-reshape", "tensor-squeeze"}
# Some of their sizes depend on the elements of a tensor, so the right answer is unknown with the right rank.
SIZED_BY_DATA = {
    *("__getitem__", "argwhere", "bincount", "masked_select", "nonzero", "nn.functional.one_hot"),
    *("repeat_interleave", "tensor_split", "unique", "unique_consecutive", "linalg.lstsq"),
}


class Source:
    """Stands in for the library or a tensor, and writes down what is done to it."""

    def __init__(self, text, program):
        self._text, self._program = text, program

    def __getattr__(self, name):
        return Source(f"{self._text}.{name}", self._program)

    def __call__(self, *args, **kwargs):
        write = self._program.write
        arguments = [*map(write, args), *(f"{name}={write(value)}" for name, value in kwargs.items())]
        return Source(f"{self._text}({', '.join(arguments)})", self._program)

    def __matmul__(self, other):
        return Source(f"({self._text} @ {self._program.write(other)})", self._program)

    def __getitem__(self, index):
        return Source(f"{self._text}[{self._program.write(index, in_index=True)}]", self._program)


class Program:
    def __init__(self):
        self.operands = {}

    def write(self, value, in_index=False):
        if isinstance(value, Source):
            return value._text
        if isinstance(value, torch.Tensor):
            sizes = ", ".join(f"Literal[{size}]" for size in value.shape)
            cls = type(tt.empty(value.shape, dtype=name_of(value.dtype), device="meta")).__name__
            annotation = f"tt.{cls}[{sizes}]" if sizes else f"tt.{cls}"
            return "operands." + self.operands.setdefault(annotation, f"t{len(self.operands)}")
        if isinstance(value, (torch.dtype, torch.layout, torch.memory_format)):
            return f"tt.{name_of(value)}"
        if isinstance(value, slice) and in_index:
            return ":".join(
                "" if each is None else self.write(each) for each in (value.start, value.stop, value.step)
            )
        if isinstance(value, tuple) and in_index and value:
            return "".join(f"{self.write(each, in_index)}, " for each in value)
        if isinstance(value, (tuple, list)):
            items = "".join(f"{self.write(each)}, " for each in value)
            return f"[{items}]" if isinstance(value, list) else f"({items})"
        if isinstance(value, float) and not math.isfinite(value):
            return f"float('{value}')"
        if isinstance(value, torch.device):
            return repr(str(value))
        is_plain = value is None or value is ... or type(value) in (bool, int, float, complex, str)
        return (
            repr(value)
            if is_plain and "n" not in repr(value if isinstance(value, complex) else 0)
            else "operands.anything"
        )

    def call(self, op, arguments):
        (first, *rest), options = arguments
        if call := adapter(CALLS, op):
            receiver = first
            if isinstance(first, torch.Tensor):
                receiver = Source(self.write(first), self)
                receiver.ndim = first.ndim
            return call(Source("tt", self), receiver, *rest, **options)._text
        if is_function(op):
            return lookup(Source("tt", self), op.name)(first, *rest, **options)._text
        receiver = Source(self.write(first), self)
        if op.name == "__getitem__":
            return receiver[rest[0]]._text
        member = getattr(receiver, op.name)
        return (member(*rest, **options) if callable(getattr(first, op.name)) else member)._text

    def on_ours(self, calls):
        """The modules that make the calls, by name, and the file and line of each call."""
        declared = [f"{name}: {annotation}" for annotation, name in self.operands.items()]
        operands = ["from typing import Any, Literal", "import typedtensor as tt", "anything: Any", *declared]
        header = ["import typedtensor as tt", "import operands"]
        samples = [*header, *(f"reveal_type({call})" for call in calls)]
        places = [("samples.py", line) for line in range(len(header) + 1, len(samples) + 1)]
        return {"operands": "\n".join(operands), "samples": "\n".join(samples)}, places

    def on_pytorch(self, calls):
        """The same on real PyTorch, where each call is a function of its operands."""
        header = [
            "from typing import Any, Literal",
            "import torch as tt",
            "import typedtensor.torch as sized",
        ]
        annotations = {
            name: annotation.replace("tt.", "sized.") for annotation, name in self.operands.items()
        }
        modules, places = defaultdict(header.copy), []
        for number, call in enumerate(calls):
            used = sorted(set(re.findall(r"operands\.(\w+)", call)))
            parameters = ", ".join(f"{name}: {annotations.get(name, 'Any')}" for name in used)
            lines = modules[module := f"samples_{number // CALLS_IN_A_MODULE}"]
            lines.append(f"def f{number}({parameters}) -> None: reveal_type({call.replace('operands.', '')})")
            places.append((f"{module}.py", len(lines)))
        return {name: "\n".join(lines) for name, lines in modules.items()}, places


def _tensor_verdict(node, result):
    name, sizes = (node.value.id, node.slice) if isinstance(node, ast.Subscript) else (node.id, None)
    sizes = [] if sizes is None else sizes.elts if isinstance(sizes, ast.Tuple) else [sizes]
    real = type(tt.empty(result.shape, dtype=name_of(result.dtype), device="meta"))
    if name.startswith("Any"):
        name = name.removeprefix("AnyRank").removeprefix("Any") or "Tensor"
        verdict = "unknown"
    else:
        verdict = "exact" if name == real.__name__ else "unknown"
    if not issubclass(real, getattr(tt, name, ())) or (sizes and len(sizes) != result.ndim):
        return "wrong"
    if any(isinstance(size, ast.Constant) and size.value != true for size, true in zip(sizes, result.shape)):
        return "wrong"
    return (
        "rank"
        if verdict == "exact" and not all(isinstance(each, ast.Constant) for each in sizes)
        else verdict
    )


def verdict_for(node, result):
    """How a revealed type compares with a real result: exact, rank (all but some sizes), unknown or wrong."""
    text = ast.unparse(node)
    if text == "Any" or isinstance(node, ast.BinOp):
        return "unknown"
    if isinstance(result, torch.Tensor):
        return _tensor_verdict(node, result) if "Tensor" in text.partition("[")[0] else "wrong"
    if not isinstance(result, (tuple, list)):
        return (
            "exact"
            if text in (type(result).__name__, str(result), f"Dim[{result}]")
            else "unknown"
            if text == "complex"
            else "wrong"
        )
    if not text.startswith(("tuple[", "list[")):
        return "unknown"
    items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    if text.startswith("list[") or text.endswith("...]"):
        items = items[:1] * len(result)
    verdicts = {verdict_for(item, each) for item, each in zip(items, result)}
    if len(items) != len(result):
        return "wrong"
    return next((each for each in ("wrong", "unknown", "rank") if each in verdicts), "exact")


def _cases(program, op, dtypes):
    """Each distinct call, with PyTorch's result, or with None if it has a shape error."""
    cases = {}
    for dtype in dtypes:
        for arguments in samples(op, dtype):
            cases.setdefault(program.call(op, arguments), [run(function(torch, op), copied(arguments))])
    for arguments in error_samples(op):
        if any(each.ndim > MAX_RANK for each in tensors_in(arguments)):
            continue
        try:
            run(function(tt, op), ours(arguments))
        except tt.ShapeError:
            cases.setdefault(program.call(op, arguments), None)
        except Exception:
            continue
    return cases


def measure(operators, dtypes=DTYPES, *, on_pytorch=False):
    """For each verdict, the calls that got it, as (operator, call, what mypy said)."""
    program = Program()
    with warnings.catch_warnings(action="ignore"):
        rows = [(op, *case) for op in operators.values() for case in _cases(program, op, dtypes).items()]
    sources, places = (program.on_pytorch if on_pytorch else program.on_ours)([call for _, call, _ in rows])
    with tempfile.TemporaryDirectory() as folder:
        messages = check_sources(Path(folder), sources, reads_pytorch=on_pytorch)
    errors, types = {}, {}
    for message in messages:
        if message.severity == "error" and message.code not in SUSPECT:
            # PyTorch's own stubs refuse some valid calls, with or without the plugin.
            if not on_pytorch or message.code.startswith("tensor-"):
                errors[message.file, message.line] = message.text
        elif message.text.startswith("Revealed"):
            types[message.file, message.line] = re.sub(
                r", fallback=\w+(\[\*tuple\[Any, \.\.\.\]\])?|\?", "", revealed(message)
            )
    found = defaultdict(list)
    for place, (op, call, result) in zip(places, rows):
        if result is None:
            verdict = "caught" if place in errors else "missed"
        elif place in errors:
            verdict = "false error"
        else:
            verdict = verdict_for(ast.parse(types[place], mode="eval").body, result[0])
            if verdict == "rank":
                verdict = "sized by data" if op.name in SIZED_BY_DATA else "unknown"
        call = re.sub(r"operands\.(t\d+)", lambda m: list(program.operands)[int(m[1][1:])][3:], call)
        found[verdict].append(
            (op.name, re.sub(r"Literal\[(\d+)\]", r"\1", call), errors.get(place) or types.get(place))
        )
    return found


def shares(found):
    """The share of valid calls typed exactly, and the share of shape errors reported."""
    valid = sum(len(rows) for verdict, rows in found.items() if verdict not in ("caught", "missed"))
    caught, missed = len(found["caught"]), len(found["missed"])
    return len(found["exact"]) / valid, caught / max(caught + missed, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "patterns", nargs="*", default=[".*"], help="regular expressions for whole OpInfo names"
    )
    parser.add_argument("--float32", action="store_true", help="leave out the other dtypes")
    parser.add_argument("--pytorch", action="store_true", help="write the calls for PyTorch itself")
    options = parser.parse_args()
    dtypes = DTYPES[:1] if options.float32 else DTYPES
    found = measure(matching(options.patterns), dtypes, on_pytorch=options.pytorch)
    for verdict in ("wrong", "false error", "unknown", "missed"):
        counts = Counter(name for name, _, _ in found[verdict])
        for name, call, said in {row[0]: row for row in found[verdict]}.values():
            print(f"{verdict} ({counts[name]}): {call[:200]} -> {said[:200]}")
    print(", ".join(f"{len(rows)} {verdict}" for verdict, rows in found.items()))
    print("{:.1%} exact; {:.1%} of the shape errors reported".format(*shares(found)))


if __name__ == "__main__":
    main()
