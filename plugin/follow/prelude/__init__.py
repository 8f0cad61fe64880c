"""Models that are written as ordinary Python. The follower interprets these files, and never imports them."""
