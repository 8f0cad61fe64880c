"""Generated stubs of the names that `paths.py` adds to modules of ours."""
