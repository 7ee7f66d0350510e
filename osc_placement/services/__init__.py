"""Read-only clients of the other services: Nova and Ironic."""
