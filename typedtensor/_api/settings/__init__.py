"""Settings that change what operators do: defaults and autocast."""
