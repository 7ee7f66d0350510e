"""Plans moves off hosts: for a drain, and on paper for a failure."""
