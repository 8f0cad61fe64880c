"""One module for each group of rows. A module that declares a `@row` here is found by itself."""
