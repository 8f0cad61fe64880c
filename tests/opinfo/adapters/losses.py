"""Samples of the losses that hold objects of PyTorch's own."""

import typedtensor as tt
from typedtensor._ops.losses.projected import LinearCrossEntropyOptions

from . import called_as


@called_as("nn.functional.linear_cross_entropy")
def linear_cross_entropy(library, *args, options=None, **kwargs):
    if options is not None and library is tt:
        options = LinearCrossEntropyOptions(options.allow_retain_graph, options.batch_chunk_size)
    return library.nn.functional.linear_cross_entropy(*args, options=options, **kwargs)


@called_as("nn.functional.triplet_margin_with_distance_loss")
def triplet_margin_with_distance_loss(library, *args, distance_function=None, **kwargs):
    functional = library.nn.functional

    def distance(first, second):
        layer = distance_function
        return functional.pairwise_distance(first, second, layer.norm, layer.eps, layer.keepdim)

    chosen = distance_function and distance
    return functional.triplet_margin_with_distance_loss(*args, distance_function=chosen, **kwargs)
