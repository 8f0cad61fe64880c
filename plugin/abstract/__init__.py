"""Runs the library on what is known of a call's arguments. Nothing here imports mypy."""
