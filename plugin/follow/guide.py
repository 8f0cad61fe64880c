"""How a caller that a person waits for steers a run."""

from __future__ import annotations

import ast

from .core.state import Scope


class Guide:
    """This one has the whole file followed, from an empty namespace."""

    def prepare(self, scope: Scope) -> None:
        """May give names their values, before the first statement."""

    def starts_at(self, function: ast.AST) -> bool:
        """A function that is not started at is still followed where it is called."""
        return True

    def gives_up(self) -> bool:
        """Asked every few hundred steps. From then on, the run winds down as if its budget were spent."""
        return False
