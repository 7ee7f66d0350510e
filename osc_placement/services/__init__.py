"""Clients that read the other services: Nova, Ironic, Glance and Keystone."""
