"""Whether sums must be added in a repeatable order."""


class Determinism:
    required = False
    warn_only = False
