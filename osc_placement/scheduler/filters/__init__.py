"""Nova's scheduler filters, as far as its API shows the data to judge them.

Each is a class with the name that it has in nova.conf. ``base.py`` says what one must do, and
``enabled.py`` lists them all.
"""
