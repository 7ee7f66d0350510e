"""Plans changes to Placement, and carries plans out."""
