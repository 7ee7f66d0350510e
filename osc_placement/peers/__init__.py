"""Read-only clients for Nova and Ironic. Not part of the public Python surface."""
