"""The graph of a computation, and the backward pass through it."""
