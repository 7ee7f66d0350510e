"""``placement-sandbox`` as the tests start it: sandbox_main.py MAX_VERSION HURRY ARGUMENT..."""

import functools
import gc
import sys


def hurry():
    """Spare the service's libraries work that they repeat on each request. No answer changes."""
    import jsonschema
    import sqlalchemy
    from oslo_db.sqlalchemy import engines

    gc.set_threshold(50_000)
    jsonschema.validators.validator_for({}).check_schema = lambda schema: None
    engines._thread_yield = lambda connection, record: None
    alias, create_engine = sqlalchemy.alias, sqlalchemy.create_engine
    known_alias = functools.cache(alias)

    def alias_once(selectable, name=None):
        is_constant = name and isinstance(selectable, sqlalchemy.Table)
        return (known_alias if is_constant else alias)(selectable, name)

    def keeping_connections(url, **options):
        return create_engine(url, **{**options, "poolclass": sqlalchemy.QueuePool})

    sqlalchemy.alias, sqlalchemy.create_engine = alias_once, keeping_connections


def stop_at(max_version):
    from placement import microversion

    del microversion.VERSIONS[microversion.VERSIONS.index(max_version) + 1 :]


if __name__ == "__main__":
    from osc_placement.sandbox.cli import main

    if sys.argv[2]:
        hurry()
    if sys.argv[1]:
        stop_at(sys.argv[1])
    sys.exit(main(sys.argv[3:]))
