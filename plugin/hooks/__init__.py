"""What the plugin does at each kind of expression."""
