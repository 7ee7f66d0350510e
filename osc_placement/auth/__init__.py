"""The ``placement`` program's credentials, which must resolve exactly as in ``openstack``."""
