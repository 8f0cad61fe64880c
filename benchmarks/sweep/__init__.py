"""Jobs written for either library, which each runs in a process of its own."""
