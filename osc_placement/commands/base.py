"""What every command shares: help, the client and its version, safe output, exit codes."""

import abc
import argparse
import functools
import inspect
import io
import os
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, cast

from osc_lib.command import command

from osc_placement import user_cache
from osc_placement.api import Client, InvalidInput, Since, Version
from osc_placement.api.text import printable
from osc_placement.api.versions import DEFAULT, Preference
from osc_placement.asking import contexts
from osc_placement.commands.output import cells
from osc_placement.commands.output.cells import Row
from osc_placement.commands.output.progress import progress_on
from osc_placement.commands.output.table import simple_table
from osc_placement.imports import missing_package
from osc_placement.model.failures import ServiceFailed
from osc_placement.passwords import without_passwords
from osc_placement.services import endpoints
from osc_placement.sources.parallel import DEFAULT_PARALLEL, Runner

if TYPE_CHECKING:
    from osc_placement.commands.output.canvas import Canvas
    from osc_placement.model.context import Context
    from osc_placement.model.settings import Settings
    from osc_placement.sources.live import LiveSource

Args = argparse.Namespace
Parser = argparse.ArgumentParser
Table = tuple[Sequence[str], Sequence[Row]]
Record = tuple[Sequence[str], Row]

EXIT_FAILED = 1
EXIT_FOUND = 3
EXIT_INTERRUPTED = 130
DRY_RUN = "Dry run: nothing was written."
CACHE_VARIABLE = "PLACEMENT_CACHE"

# The options that make a command act on what it reads, or print a script that does.
_ACTING_OPTIONS = ("execute", "script", "fix", "heal")
# Reading so many providers takes some seconds, and far longer over a slow link.
_PROVIDERS_OF_A_LONG_READ = 300


def needs(version: Version) -> str:
    """The end of an option's help text."""
    return f"Needs API {version}."


class Command(command.Command):
    """A command that prints nothing. Its docstring is its help text."""

    #: The first microversion that has the command.
    since: ClassVar[Version] = Since.ALWAYS
    #: Whether it uses the highest microversion of both sides, unless the user pinned one.
    uses_newest: ClassVar[bool] = False
    #: Whether it changes nothing, and so may take a name that is not a provider's own.
    only_reads = False
    #: Command lines for the help, without the program's name.
    examples: ClassVar[Sequence[str]] = ()
    #: The message for the failure of another service that its result depends on.
    without_a_service: ClassVar[str] = "There is no answer. {failure}."

    #: ``take_action`` sets this to print its rows and still exit with another code than 0.
    exit_code = 0
    #: False for one that may answer from a file. ``connect`` then logs in when it is called.
    auth_required = True
    #: The context of the snapshot that it answers from.
    stored_context: "Context | None" = None
    _runner: Runner | None = None
    _cacheable: "LiveSource | None" = None
    _has_context_to_tell = False

    def add_arguments(self, parser: Parser) -> None:
        """Add the command's own arguments. No I/O happens here."""

    def get_parser(self, prog_name: str) -> Parser:
        self._parser = parser = super().get_parser(prog_name)
        parser.formatter_class = _keeping_layout(cast(type, parser.formatter_class))
        refuse = parser.error
        # argparse repeats the arguments that it does not know, and one may be a database's URL.
        parser.error = lambda message: refuse(without_passwords(message))  # type: ignore[method-assign]
        self.add_arguments(parser)
        return parser

    def get_description(self) -> str:
        need = "any version of" if self.since == Since.ALWAYS else f"version {self.since} of"
        return f"{inspect.getdoc(type(self))}\n\nNeeds {need} the Placement API."

    def get_epilog(self) -> str:
        # cliff's own lists every installed distribution, which costs more than a request.
        return "\n".join(["Example:", *(f"  {self.example_line(line)}" for line in self.examples)])

    def example_line(self, words: str) -> str:
        """``words`` as they are typed in the running program."""
        program = self.app.NAME
        return f"{program} {words.removeprefix(f'{program} ')}"

    def run(self, parsed_args: Args) -> int:
        self.parsed_args = parsed_args
        try:
            code = super().run(parsed_args)
            self.tell_context()
            self._suggest_the_cache()
        except ModuleNotFoundError as error:
            raise InvalidInput(missing_package(error)) from error
        except ServiceFailed as failure:
            raise InvalidInput(self.without_a_service.format(failure=failure)) from failure
        finally:
            # What was read before a failure is sound too, and spares the next try.
            if self._cacheable:
                self._cacheable.save_to_cache()
        if self._runner and self._runner.interrupted:
            return EXIT_INTERRUPTED
        return code or self.exit_code

    @property
    def manager(self) -> endpoints.ClientManager:
        return cast(endpoints.ClientManager, self.app.client_manager)

    @property
    def context_file(self) -> str | None:
        """A snapshot brings its own context, and moves must be planned for the real cloud."""
        args = self.parsed_args
        if (named := getattr(args, "context_file", None)) is not None:
            return str(named)
        makes_moves = getattr(args, "script", False) or getattr(args, "execute", False)
        if getattr(args, "snapshot", None) is not None or makes_moves:
            return None
        return contexts.file_of_variable()

    @functools.cached_property
    def context(self) -> "Context":
        """The other services' side. Nothing is read until some of it is needed."""
        stored, urls = self.stored_context, getattr(self.parsed_args, "nova_db", ())
        if (name := self.context_file) is not None:
            stored = contexts.from_file(name, lambda: setattr(self, "_has_context_to_tell", True))
        if not self.reads_layouts:
            return stored or contexts.live(self.manager)
        if stored:
            return contexts.stored_with_database(stored, urls)
        return contexts.live(self.manager, contexts.open_database(urls))

    @property
    def reads_layouts(self) -> bool:
        """Whether it has a use for Nova's database."""
        return "nova_db" in self.parsed_args

    @functools.cached_property
    def settings(self) -> "Settings":
        """Nova's options. Their files are read once, since one may be a pipe."""
        from osc_placement.model.settings import Settings

        args = self.parsed_args
        if "nova_conf" not in args:
            return Settings()
        return contexts.read_settings(args.nova_conf, getattr(args, "ignore_filter", ()))

    def tell_context(self) -> None:
        """Say once that a file stood in for Nova. It comes late, so that a refusal is one line."""
        if self._has_context_to_tell:
            self._has_context_to_tell = False
            named = getattr(self.parsed_args, "context_file", None) or f"${contexts.VARIABLE}"
            self.app.stdout.flush()
            self.warn(f"Nova's side is from the file {named}, not from Nova.")

    def connect(self, *additions: Version) -> Client:
        """The client, once the command's version check has passed.

        ``additions`` are the versions that options beyond the classic ones need. Using one
        counts as asking for its version, unless the user pinned another.
        """
        if not self.auth_required:
            self.auth_required = True
            self.app.prepare_to_run_command(self)
        api = self.manager.placement
        if self.uses_newest:
            api = api.raised_to()
        elif additions:
            api = api.raised_to(max(additions))
        api.require(self.since, *additions)
        return api

    def runner(self, api: Client, parallel: int = DEFAULT_PARALLEL) -> Runner:
        api.transport.allow_connections(parallel)
        self._runner = Runner(parallel, progress_on(self.app.stderr))
        return self._runner

    def live_source(self, api: Client, parallel: int = DEFAULT_PARALLEL) -> "LiveSource":
        from osc_placement.sources.live import LiveSource

        source = LiveSource(api, self.runner(api, parallel), self.context, lambda: self.settings)
        args = self.parsed_args
        acts = any(getattr(args, option, False) for option in _ACTING_OPTIONS)
        # An older version has no summaries to check a picture by.
        if "cache" in args and not acts and api.supports(Since.NESTED_CANDIDATES):
            self._cacheable = source
            if args.cache or (args.cache is None and user_cache.is_turned_on(CACHE_VARIABLE)):
                from osc_placement.sources.cache import CloudCache

                source.cache = CloudCache(api, lambda: endpoints.identity_of(self.manager))
        return source

    def _suggest_the_cache(self) -> None:
        """After a long read, unless the user has already chosen."""
        source = self._cacheable
        if source is None or self.parsed_args.cache is not None or os.environ.get(CACHE_VARIABLE):
            return
        picture = source.picture
        count = len(picture.shares.keys() | picture.aggregates.keys() | source.needed_singly)
        if count >= _PROVIDERS_OF_A_LONG_READ:
            self.app.stdout.flush()
            self.remark(
                f"That read {count:,} providers. With --cache or {CACHE_VARIABLE}=1, "
                "later runs read only what has changed."
            )

    @property
    def on_terminal(self) -> bool:
        """Whether someone is likely to be reading stderr."""
        return self.app.stderr.isatty()

    def warn(self, message: str) -> None:
        self.log.warning("%s", printable(message))

    def warn_all(self, warnings: Iterable[str]) -> None:
        for line in self.warning_lines(warnings):
            self.warn(line)

    def warning_lines(self, warnings: Iterable[str]) -> list[str]:
        """One each for a script. A terminal would break those in the middle of a host's name."""
        lines = [f"Warning: {warning}." for warning in warnings]
        if not (lines and self.on_terminal):
            return lines
        from osc_placement.commands.output.canvas import Canvas

        return [part for line in lines for part in Canvas(self.app.stderr).wrap(line, 0, "  ")]

    def remark(self, text: str) -> None:
        """Something that a person would like to know, and a script has no use for."""
        if self.on_terminal:
            print(printable(text), file=self.app.stderr)

    def usage_error(self, message: str) -> NoReturn:
        self._parser.error(printable(message))

    def expected_version(self) -> Version:
        """The version in use as far as it can be told without asking the service."""
        try:
            return Preference.parse(endpoints.requested_version(self.manager)).version
        except (AttributeError, InvalidInput):
            # Help can be built before there is a client manager, and a bad version fails later.
            return DEFAULT


class _Display(Command):
    """A command that prints columns."""

    def check_columns(self, args: Args, columns: Sequence[str]) -> None:
        """Call it before a write, which a mistyped -c would otherwise make and then not show."""
        cells.chosen_columns(args.columns, columns)


class Lister(_Display, command.Lister):
    """A command that prints rows."""

    @property
    def need_sort_by_cliff(self) -> bool:
        return False

    def sorted_rows(self, args: Args, columns: Sequence[str], rows: Iterable[Row]) -> list[Row]:
        known = list(map(cells.column_key, columns))
        wanted = map(cells.column_key, args.sort_columns)
        if indexes := [known.index(name) for name in wanted if name in known]:
            return cells.sort_rows(rows, indexes, descending=args.sort_direction == "desc")
        return list(rows)

    def produce_output(
        self, parsed_args: Args, column_names: Sequence[str], data: Iterable[Sequence[Any]]
    ) -> int:
        data = self.sorted_rows(parsed_args, column_names, data)
        chosen = cells.chosen_columns(parsed_args.columns, column_names)
        columns = [column_names[index] for index in chosen]
        if parsed_args.columns:
            data = ([row[index] for index in chosen] for row in data)
        rows = [cells.safe_row(parsed_args.formatter, row) for row in data]
        # One write, where a formatter would make one for each value.
        text = io.StringIO()
        if table := simple_table(columns, rows, parsed_args):
            text.write(table)
        else:
            self.formatter.emit_list(columns, rows, text, parsed_args)
        self.app.stdout.write(cells.encodable(text.getvalue(), self.app.stdout))
        return 0


class ShowOne(_Display, command.ShowOne):
    """A command that prints one object."""

    def produce_output(
        self, parsed_args: Args, column_names: Sequence[str], data: Sequence[Any]
    ) -> int:
        chosen = cells.chosen_columns(parsed_args.columns, column_names)
        columns = [column_names[index] for index in chosen]
        row = cells.safe_row(parsed_args.formatter, [data[index] for index in chosen])
        pairs = list(zip(columns, row, strict=True))
        if table := simple_table(("Field", "Value"), pairs, parsed_args, align_numbers=False):
            self.app.stdout.write(table)
            return 0
        if parsed_args.formatter in ("table", "value"):
            stream = self.app.stdout
            row = [cells.encodable(c, stream) if isinstance(c, str) else c for c in row]
        self.formatter.emit_one(columns, row, self.app.stdout, parsed_args)
        return 0


@functools.cache
def _keeping_layout(base: type) -> type[argparse.HelpFormatter]:
    """A help formatter that keeps paragraphs apart, and indented ones as they are."""

    def fill(_self: object, text: str, width: int, indent: str) -> str:
        return "\n\n".join(
            textwrap.indent(paragraph, indent)
            if "\n  " in f"\n{paragraph}"
            else textwrap.fill(
                " ".join(paragraph.split()),
                width,
                initial_indent=indent,
                subsequent_indent=indent,
                break_on_hyphens=False,
            )
            for paragraph in text.split("\n\n")
        )

    return type("HelpFormatter", (base,), {"_fill_text": fill})


class Drawn(Command, abc.ABC):
    """A command that draws its result in place of a table. It goes before Lister or ShowOne."""

    def is_drawn(self, args: Args) -> bool:
        """Whether the user left the look to us."""
        return bool(args.formatter == "table" and not args.columns and args.max_width < 1)

    @abc.abstractmethod
    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None: ...

    def produce_output(self, parsed_args: Args, column_names: Sequence[str], data: Any) -> int:
        if not self.is_drawn(parsed_args):
            return int(super().produce_output(parsed_args, column_names, data))  # type: ignore[misc]
        from osc_placement.commands.output.canvas import Canvas

        canvas = Canvas(self.app.stdout, is_verbose=self.app.options.verbose_level > 1)
        self.draw(canvas, parsed_args, column_names, data)
        canvas.show()
        return 0
