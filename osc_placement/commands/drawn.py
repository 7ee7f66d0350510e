"""For commands that draw their result in place of the default table."""

import abc
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from osc_placement.commands.base import Args, Command

if TYPE_CHECKING:
    from osc_placement.commands.views.canvas import Canvas


class Drawn(Command, abc.ABC):
    """Goes before Lister or ShowOne among the bases."""

    def is_drawn(self, args: Args) -> bool:
        """Whether the user left the look to us."""
        return bool(args.formatter == "table" and not args.columns and args.max_width < 1)

    @abc.abstractmethod
    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None: ...

    def produce_output(self, parsed_args: Args, column_names: Sequence[str], data: Any) -> int:
        if not self.is_drawn(parsed_args):
            return int(super().produce_output(parsed_args, column_names, data))  # type: ignore[misc]
        from osc_placement.commands.views.canvas import Canvas

        canvas = Canvas(self.app.stdout)
        self.draw(canvas, parsed_args, column_names, data)
        canvas.show()
        return 0
