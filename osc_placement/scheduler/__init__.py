"""What Nova's scheduler would ask of Placement, and which hosts its filters would pass."""
