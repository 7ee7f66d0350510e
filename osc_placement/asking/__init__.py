"""Each question, put together from the layers below. Commands and ``ask`` call the same functions.

A function here takes a ``Source`` and what the user typed, finds the names, reads as much of the
cloud as the question needs, applies the what-ifs, and returns a value. It prints nothing.
"""

from collections.abc import Callable

#: Tells the user something that does not stop the answer.
Warn = Callable[[str], None]
