"""Dtypes, sizes and the rules over them. Nothing here touches an array or mypy."""
