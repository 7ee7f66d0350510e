"""Bash completion."""

import argparse

from cliff import complete


class Complete(complete.CompleteCommand):
    """Print a script for bash completion."""

    def get_epilog(self) -> str:
        return f'Example: eval "$({self.app.NAME} complete)"'

    def get_actions(self, command: list[str]) -> list[argparse.Action]:
        """A command's own options, and the global ones."""
        actions = [*super().get_actions(command), *self.app.parser._get_optional_actions()]
        shown = (action for action in actions if action.help != argparse.SUPPRESS)
        return list({action.option_strings[0]: action for action in shown}.values())

    def take_action(self, parsed_args: argparse.Namespace) -> int:
        if parsed_args.shell != "bash":
            return super().take_action(parsed_args)
        words = complete.CompleteDictionary()
        for name, _ in self.app.command_manager:
            words.add_command(name.split(), self.get_actions(name.split()))
        script = _Bash(parsed_args.name or self.app.NAME, self.app.stdout)
        script.write(words.get_commands(), words.get_data())
        return 0


class _Bash(complete.CompleteBash):
    def get_header(self) -> str:
        """Unlike cliff's, it needs no bash-completion package and keeps its variables local."""
        return (
            f"_{self.escaped_name}()\n{{\n"
            '  local cur="${COMP_WORDS[COMP_CWORD]}" words=("${COMP_WORDS[@]:0:COMP_CWORD}")\n'
            "  local dash underscore cmd cmds completed proposed var\n"
            "  COMPREPLY=()\n\n"
        )
