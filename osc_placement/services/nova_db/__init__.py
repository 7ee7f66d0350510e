"""Reads layouts from the databases of Nova's cells, since its API shows none. It only selects.

``database`` has the three statements, and ``objects`` turns the JSON in their rows into our values.
"""
