"""Between mypy's types and expressions, and abstract values."""
