"""The dense operators, one folder for each family. Every module here is loaded with the package."""
