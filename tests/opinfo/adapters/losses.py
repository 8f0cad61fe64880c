"""Samples of the losses that hold objects of PyTorch's own."""

from . import called_as


@called_as("nn.functional.linear_cross_entropy")
def linear_cross_entropy(library, *args, options=None, **kwargs):
    if options is not None:
        options = library.nn.LinearCrossEntropyOptions(options.allow_retain_graph, options.batch_chunk_size)
    return library.nn.functional.linear_cross_entropy(*args, options=options, **kwargs)
