"""From a declaration to its entry points, and from a call to its kernel."""
