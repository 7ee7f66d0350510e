"""Plans what it takes to make a service agree with a snapshot file."""
