"""Plans of moves: a ``Fleet`` goes in, and moves come out. ``drain.py`` is the place to start."""
