"""What Nova's scheduler would ask of Placement. Nothing here makes a request."""
