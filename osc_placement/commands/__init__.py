"""The cliff commands: each parses its arguments, calls the library and shapes rows."""
