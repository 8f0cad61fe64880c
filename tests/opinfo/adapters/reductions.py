"""Which of several equal elements is picked is left open, so indices are compared by what they point at."""

from . import compared_as


def _dim(arguments, position):
    args, kwargs = arguments
    return args[position] if len(args) > position else kwargs.get("dim", -1)


def _pointed_at(indices, arguments, position):
    """The elements at the indices, and whether the indices of each line are distinct."""
    input, dim = arguments[0][0], _dim(arguments, position)
    lines = indices if indices.ndim == input.ndim else indices.unsqueeze(dim)
    is_distinct = not input.ndim or bool(lines.sort(dim).values.diff(dim=dim).all())
    return input.gather(dim, lines).reshape(indices.shape), is_distinct


@compared_as("topk", "kthvalue")
def _ranked(library, result, arguments):
    return result[0], *_pointed_at(result[1], arguments, 2)


@compared_as("sort", "mode")
def _ordered(library, result, arguments):
    return result if arguments[1].get("stable") else (result[0], *_pointed_at(result[1], arguments, 1))


@compared_as("argsort")
def _order(library, result, arguments):
    return result if arguments[1].get("stable") else _pointed_at(result, arguments, 1)
