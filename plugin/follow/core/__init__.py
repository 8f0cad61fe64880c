"""The values, the state of a run, and how paths part and meet."""
