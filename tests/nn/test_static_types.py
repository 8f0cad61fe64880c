"""What mypy infers for each case of the table is what the layer really returns."""

import typedtensor as tt
from tests.oracle import ours, torch
from tests.typing.running import check_sources, revealed
from typedtensor import nn

from .table import CASES, Part, build


def class_name(tensor):
    name = type(tensor).__name__
    return f"{name}[{', '.join(map(str, tensor.shape))}]" if tensor.ndim else name


def source(value):
    if isinstance(value, Part):
        return f"nn.{value.case.name}({listed(value.case.args, value.case.options)})"
    if isinstance(value, torch.Tensor):
        return f"tt.zeros({tuple(value.shape)}, dtype={str(value.dtype).replace('torch', 'tt')})"
    if isinstance(value, tuple):
        return f"({listed(value)},)"
    return "tt.dist" if callable(value) else repr(value)


def listed(args, options=None):
    return ", ".join(
        [*map(source, args), *(f"{name}={source(each)}" for name, each in (options or {}).items())]
    )


def real_type(value):
    if isinstance(value, tuple):
        return f"tuple[{', '.join(map(real_type, value))}]"
    return class_name(value) if isinstance(value, tt.Tensor) else "None"


def is_traceable(case):
    """A packed batch's sizes are data, and the checker cannot call a user's function."""
    return isinstance(case.inputs[0], torch.Tensor) and "distance_function" not in case.options


def test_inferred_types_are_the_real_ones(tmp_path):
    cases = [case for case in filter(is_traceable, CASES) if case.options.get("reduction") != "sum"]
    lines, expected = ["import typedtensor as tt", "from typedtensor import nn"], {}
    for number, case in enumerate(cases):
        call = listed(case.inputs, case.keywords)
        lines.append(f"reveal_type({source(Part(case))}.double()({call}))")
        result = build(nn, case, ours).double()(*ours(case.inputs), **ours(case.keywords))
        expected[len(lines)] = real_type(result)
        # A bare annotation knows none of the arguments, and must raise no alarm.
        lines.append(f"def bare{number}(layer: nn.{case.name}) -> None: layer({call})")
    messages = check_sources(tmp_path, {"table": "\n".join(lines)}, "--strict")
    found = {each.line: revealed(each) for each in messages}
    wrong = [
        f"{lines[n - 1]}: {text}, not {expected.get(n)}"
        for n, text in found.items()
        if text != expected.get(n)
    ]
    assert not wrong and found.keys() == expected.keys(), "\n".join(wrong)
