"""The parameters that CuPy's callables really have."""

import ast
import functools
import inspect
import pathlib
import re

from .machine import real

_EMPTY = inspect.Parameter.empty
_C_TYPE = re.compile(r"\b(?:_ndarray_base|int|bool|Py_ssize_t|tuple|str) (?=\w)")


def _of_definition(node):
    arguments, kind = node.args, inspect.Parameter
    required = len(arguments.args) - len(arguments.defaults)
    parameters = [
        kind(each.arg, kind.POSITIONAL_OR_KEYWORD, default=_EMPTY if position < required else None)
        for position, each in enumerate(arguments.args)
    ]
    parameters += [kind(arguments.vararg.arg, kind.VAR_POSITIONAL)] if arguments.vararg else []
    parameters += [kind(each.arg, kind.KEYWORD_ONLY, default=None) for each in arguments.kwonlyargs]
    parameters += [kind(arguments.kwarg.arg, kind.VAR_KEYWORD)] if arguments.kwarg else []
    return inspect.Signature(parameters)


@functools.cache
def signature_of(function):
    """A compiled function shows its signature only on the first line of its docstring."""
    try:
        return inspect.signature(function)
    except ValueError:
        line = function.__doc__.partition("\n")[0]
        parameters = _C_TYPE.sub("", line[line.index("(") : line.rindex(")") + 1])
        return _of_definition(ast.parse(f"def _{parameters}: pass").body[0])


def signature_in_source(path, name):
    """For a module that cannot be imported without CUDA's libraries."""
    source = (pathlib.Path(real.__file__).parent.parent / path).read_text()
    return _of_definition(next(each for each in ast.parse(source).body if getattr(each, "name", "") == name))
