"""The types that exist only for type checkers. They are in this module's stub."""
