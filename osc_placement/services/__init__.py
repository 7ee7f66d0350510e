"""Read-only clients of the other services: Nova, Ironic, Glance and Keystone."""
