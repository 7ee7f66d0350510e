"""The 31 commands that the reference has."""
