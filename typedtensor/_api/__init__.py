"""The public functions that are not operators. Every module here is loaded with the package."""
