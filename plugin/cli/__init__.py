"""The `typedtensor` command."""
