"""The mypy plugin. It translates between mypy's types and the library, and holds no operator's rule."""
