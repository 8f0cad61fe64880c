"""Writes a formula as CUDA C++.

The axes that a formula does not work along are *kept*, and each position in them is a *line*. A *team* of
threads takes one pass over its line for each round of reductions, and one more for the results that vary
along it. Where lines are few and long they are cut into pieces, and then each round is a kernel of its own,
a *stage*, which leaves a partial total for each piece.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...formulas.graph import FLOATS, HALVES, REDUCTIONS, Formula, Node

# The threads of a block.
THREADS = 256
# The numbers of a job that come between its addresses and its sizes.
COUNTS = ("lines", "length", "team", "spacing", "piece_length", "pieces", "cuts")

_TYPES = {
    **dict.fromkeys(("float16", "bfloat16", "float32"), "float"),
    "float64": "double",
    "bool": "bool",
    "uint8": "unsigned char",
    "int8": "signed char",
    "int16": "short",
    "int32": "int",
    "int64": "int64",
}
_OPERATORS = "divide / less < less_equal <= greater > greater_equal >= equal == not_equal != bitwise_and & "
_OPERATORS += "bitwise_or | bitwise_xor ^"
_SYMBOLS = dict(zip(_OPERATORS.split()[::2], _OPERATORS.split()[1::2]))
_OF_CUDA = (
    "sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh floor ceil trunc rint copysign "
    "hypot fmod erf erfc"
)
_OF_PRELUDE = (
    "add subtract multiply negative square reciprocal absolute invert sign maximum minimum fmax fmin ndtr "
    "logaddexp remainder floor_divide digamma random"
)
_FUNCTIONS = {
    **{name: name for name in _OF_CUDA.split()},
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{name: f"tt::{name}" for name in _OF_PRELUDE.split()},
    "power": "pow",
    "gammaln": "lgamma",
    "signbit": "tt::has_sign",
}
_READS = ("input", "moved")
# Scans are left to CuPy, whose own put the whole GPU to work on one long line.
_OPS = frozenset([*_READS, "constant", "cast", "where", *_SYMBOLS, *REDUCTIONS, *_FUNCTIONS])


class Layout(NamedTuple):
    """What the source depends on. The operands are the inputs that are read, and then the outputs."""

    kept: int
    reduced: int
    dtypes: tuple[str, ...]
    # Whether each operand is the same all along a line.
    steady: tuple[bool, ...]
    # Whether 32 bits can count the lines, and the elements of one.
    is_small: bool
    # Whether a thread has so few terms that it may add them in single precision.
    is_short: bool
    # Whether the last output is a flag, to which only values other than 0 are written.
    flags: bool


@cache
def can_write(formula: Formula) -> bool:
    return all(node.op in _OPS for node in formula.nodes)


def constant_dtypes(formula: Formula) -> dict[int, str]:
    """By slot, in the order in which a job has them: with the narrowest last, none needs padding."""
    found = {node.slot: node.dtype for node in formula.nodes if node.op == "constant"}
    passed = {
        slot: "int64" if dtype not in FLOATS else "float32" if dtype in HALVES else dtype
        for slot, dtype in found.items()
    }
    return dict(sorted(passed.items(), key=lambda item: item[1] == "float32"))


def _cast(value: str, source: str, target: str) -> str:
    if source == target:
        return value
    if target in HALVES:
        return f"tt::from_{target}(tt::to_{target}((float){value}))"
    if source in FLOATS and "int" in target:
        value = f"tt::to_{'int64' if target == 'int64' else 'int32'}({value})"
    return f"({_TYPES[target]}){value}"


def _load(address: str, dtype: str) -> str:
    if dtype in HALVES:
        return f"tt::from_{dtype}(*(const unsigned short*)({address}))"
    return f"*(const {_TYPES['uint8' if dtype == 'bool' else dtype]}*)({address})"


def _store(address: str, value: str, dtype: str) -> str:
    if dtype in HALVES:
        return f"*(unsigned short*)({address}) = tt::to_{dtype}({value});"
    return f"*({_TYPES[dtype]}*)({address}) = {value};"


def _identity(node: Node) -> str:
    if node.op in ("sum", "prod") or node.dtype == "bool":
        return str(int(node.op in ("prod", "min")))
    if node.dtype in FLOATS:
        return "tt::infinity()" if node.op == "min" else "-tt::infinity()"
    limits = np.iinfo(node.dtype)
    return f"{limits.max}ll" if node.op == "min" else f"{limits.min + 1}ll - 1"


def _total_type(node: Node, is_short: bool) -> str:
    drifts = node.dtype in FLOATS and node.op in ("sum", "prod") and not is_short
    return "double" if drifts else _TYPES[node.dtype]


class _Writer:
    def __init__(self, formula: Formula, layout: Layout, stage: int | None) -> None:
        self.formula, self.layout, self.stage = formula, layout, stage
        self.lines: list[str] = []
        self.reductions = [position for reductions in formula.rounds for position in reductions]
        # The nodes that have a variable in the current scope, and those that vary along a line.
        self.known: set[int] = set()
        self.varying: set[int] = set()
        for position, node in enumerate(formula.nodes):
            is_read = node.op in _READS and not layout.steady[formula.inputs.index(node.slot)]
            if is_read or (node.op not in REDUCTIONS and not self.varying.isdisjoint(node.arguments)):
                self.varying.add(position)

    def _job(self) -> list[str]:
        layout, rank = self.layout, self.layout.kept + self.layout.reduced
        return [
            f"char *arrays[{len(layout.dtypes)}], *partials;",
            f"int64 {', '.join(COUNTS)}, sizes[{rank}], strides[{len(layout.dtypes)}][{rank}];",
            *(f"{_TYPES[dtype]} c{slot};" for slot, dtype in constant_dtypes(self.formula).items()),
        ]

    def _locate(self, position: str, axes: range, operands: Iterable[int], start: str, name: str) -> None:
        """Names the address of each operand's element at a flat position in some axes."""
        self.lines.append(f"Index rest = {position};")
        for axis in reversed(axes[1:]):
            size = f"(Index)job.sizes[{axis}]"
            self.lines.append(f"const Index i{axis} = rest % {size}; rest /= {size};")
        self.lines.append(f"const Index i{axes[0]} = rest;")
        for operand in operands:
            offset = " + ".join(f"(int64)i{axis} * job.strides[{operand}][{axis}]" for axis in axes)
            self.lines.append(f"char* const {name}{operand} = {start.format(operand)} + {offset};")

    def _address(self, operand: int) -> str:
        return f"{'line' if self.layout.steady[operand] else 'element'}{operand}"

    def _expression(self, node: Node) -> str:
        arguments = [f"v{each}" for each in node.arguments]
        if node.op in _READS:
            address = self._address(self.formula.inputs.index(node.slot))
            return _load(" + ".join([address, *arguments]), node.dtype)
        if node.op == "constant":
            return f"job.c{node.slot}"
        if node.op == "cast":
            return _cast(arguments[0], self.formula.nodes[node.arguments[0]].dtype, node.dtype)
        if node.op == "where":
            return "{} ? {} : {}".format(*arguments)
        if node.op in _SYMBOLS:
            return f" {_SYMBOLS[node.op]} ".join(arguments)
        if node.op in REDUCTIONS:
            # The line has one element.
            return arguments[0]
        return f"{_FUNCTIONS[node.op]}({', '.join(arguments)})"

    def _missing(self, wanted: Iterable[int]) -> list[int]:
        pending, found = list(wanted), set()
        while pending:
            if (position := pending.pop()) not in found and position not in self.known:
                found.add(position)
                pending += self.formula.nodes[position].arguments
        return sorted(found)

    def _define(self, position: int, expression: str) -> None:
        self.lines.append(f"const {_TYPES[self.formula.nodes[position].dtype]} v{position} = {expression};")
        self.known.add(position)

    def _compute(self, wanted: Iterable[int]) -> None:
        for position in self._missing(wanted):
            self._define(position, self._expression(self.formula.nodes[position]))

    @contextmanager
    def _pass(self, wanted: Sequence[int]) -> Iterator[None]:
        """A loop over this thread's share of the line, in which the wanted nodes are known."""
        layout = self.layout
        self._compute(each for each in self._missing(wanted) if each not in self.varying)
        outside, moving = set(self.known), [i for i, steady in enumerate(layout.steady) if not steady]
        self.lines.append("for (Index i = first + lane; i < end; i += team) {")
        self._locate("i", range(layout.kept, layout.kept + layout.reduced), moving, "line{}", "element")
        self._compute(wanted)
        yield
        self.lines.append("}")
        self.known = outside

    def _partial(self, position: int, piece: str) -> str:
        slot = f"({self.reductions.index(position)} * job.pieces + {piece}) * job.lines + line"
        return f"*({_total_type(self.formula.nodes[position], False)}*)(job.partials + 8 * ({slot}))"

    def _round(self, number: int) -> None:
        """Reduces the line or, if an earlier stage has done that in pieces, their totals."""
        is_merge = self.stage is not None and number < self.stage
        nodes = {position: self.formula.nodes[position] for position in self.formula.rounds[number]}
        types = {i: _total_type(node, self.layout.is_short and not is_merge) for i, node in nodes.items()}

        def add(position: int, term: str) -> str:
            combine = REDUCTIONS[nodes[position].op]
            return f"total{position} = tt::{combine}(total{position}, ({types[position]}){term});"

        self.lines += [f"{types[i]} total{i} = {_identity(node)};" for i, node in nodes.items()]
        if is_merge:
            loop = "for (Index i = lane; is_live && i < job.pieces; i += team)"
            self.lines += [f"{loop} {add(i, self._partial(i, 'i'))}" for i in nodes]
        else:
            with self._pass([node.arguments[0] for node in nodes.values()]):
                self.lines += [add(i, f"v{node.arguments[0]}") for i, node in nodes.items()]
        for position, node in nodes.items():
            self.lines.append(f"OVER_TEAM(total{position}, tt::{REDUCTIONS[node.op]});")
            if number == self.stage:
                self.lines.append(
                    f"if (is_live && lane == 0) {self._partial(position, 'piece')} = total{position};"
                )
            else:
                self._define(position, f"total{position}")

    def _stores(self, results: dict[int, int]) -> list[str]:
        """For nodes by their operands. All are known by now, since an output may be an input."""
        stores = []
        for operand, position in results.items():
            dtype, own = self.layout.dtypes[operand], self.formula.nodes[position].dtype
            store = _store(self._address(operand), _cast(f"v{position}", own, dtype), dtype)
            is_flag = self.layout.flags and operand == len(self.layout.dtypes) - 1
            stores.append(f"if (v{position}) {store}" if is_flag else store)
        return stores

    def _find_line(self, line: str) -> None:
        layout = self.layout
        self._locate(line, range(layout.kept), range(len(layout.dtypes)), "job.arrays[{}]", "line")

    def _on_elements(self, results: dict[int, int]) -> None:
        self.lines.append("const Index line = (Index)blockIdx.x * THREADS + threadIdx.x;")
        self.lines.append("if (line >= job.lines) return;")
        self._find_line("line")
        self._compute(results.values())
        self.lines += self._stores(results)

    def _on_lines(self, results: dict[int, int]) -> None:
        # A thread beyond the last line has nothing to do, but must meet the others at each barrier.
        self.lines += [
            "const unsigned team = job.team, spacing = job.spacing, cuts = job.cuts;",
            "const unsigned lane = threadIdx.x / spacing % team, piece = blockIdx.x % cuts;",
            "const unsigned in_block = threadIdx.x / (spacing * team) * spacing + threadIdx.x % spacing;",
            "const Index line = (Index)(blockIdx.x / cuts) * (THREADS / team) + in_block;",
            "const bool is_live = line < job.lines;",
            "const Index first = piece * job.piece_length;",
            "const Index end = is_live ? tt::minimum<int64>(first + job.piece_length, job.length) : 0;",
        ]
        self._find_line("is_live ? line : 0")
        for number in range(len(self.formula.rounds)):
            self._round(number)
            if number == self.stage:
                return
        steady = {operand: node for operand, node in results.items() if self.layout.steady[operand]}
        if varying := {operand: node for operand, node in results.items() if operand not in steady}:
            with self._pass(list(varying.values())):
                self.lines += self._stores(varying)
        if steady:
            self._compute(steady.values())
            self.lines += ["__syncthreads();", "if (is_live && lane == 0 && piece == 0) {"]
            self.lines += [*self._stores(steady), "}"]

    def write(self) -> str:
        results = dict(enumerate(self.formula.results, len(self.formula.inputs)))
        (self._on_lines if self.layout.reduced else self._on_elements)(results)
        return "\n".join(
            [
                _prelude(),
                f"typedef {'unsigned' if self.layout.is_small else 'uint64'} Index;",
                *["struct Job {", *self._job(), "};"],
                'extern "C" __global__ void __launch_bounds__(THREADS) formula(const Job job) {',
                *self.lines,
                "}\n",
            ]
        )


@cache
def _prelude() -> str:
    return f"#define THREADS {THREADS}\n{Path(__file__).with_name('prelude.cuh').read_text('utf-8')}"


@cache
def source_of(formula: Formula, layout: Layout, stage: int | None = None) -> str:
    """A kernel that is named `formula`. The stage after the last round stores the results."""
    return _Writer(formula, layout, stage).write()
