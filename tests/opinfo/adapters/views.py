"""Views and indexing."""

from . import called_as


@called_as("slice")
def _slice(library, input, dim=0, start=None, end=None, step=1):
    return input[(*[slice(None)] * (dim % input.ndim), slice(start, end, step))]


# The samples put the table first, so that it is the one that is differentiated.
@called_as("nn.functional.embedding")
def _embedding(library, weight, indices, **options):
    return library.nn.functional.embedding(indices, weight, **options)


@called_as("nn.functional.embedding_bag")
def _embedding_bag(library, weight, indices, **options):
    return library.nn.functional.embedding_bag(indices, weight, **options)
