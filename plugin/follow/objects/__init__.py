"""Python's object model on followed values: calls, attributes, operators and iteration."""
