"""Output that is drawn for a person to read, in place of the default table."""
