"""Where following starts: at the top of the file, and at each function."""
