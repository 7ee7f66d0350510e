"""The scripts of ``openstack complete --shell zsh`` and ``fish``. cliff has one for bash alone.

Each holds a table from the words typed so far, joined by underscores, to those that may follow.
"""

import shlex

from cliff.complete import CompleteShellBase

_ZSH_END = """\
  )
  local word typed=_
  for word in "${(@)words[2,CURRENT-1]}"; do
    [[ -n ${following[${typed%_}_$word]} ]] && typed=${typed%_}_$word
  done
  if [[ ${following[$typed]} == -* && $PREFIX != -* ]]; then
    _files
  else
    compadd -- ${=following[$typed]}
  fi
}
"""
_FISH_END = """\
    end
end
function _FUNCTION
    set -l typed _
    for word in (commandline -opc)[2..-1]
        set -l longer (string trim -r -c _ -- $typed)_$word
        _FUNCTION_after $longer | string length -q; and set typed $longer
    end
    set -l offers (_FUNCTION_after $typed | string split ' ')
    if string match -q -- '-*' $offers[1]; and not string match -q -- '-*' (commandline -ct)
        __fish_complete_path (commandline -ct)
    else
        printf '%s\\n' $offers
    end
end
"""


class _Script(CompleteShellBase):
    """A completion script for ``openstack``."""

    row: str

    def write(self, cmdo: str, data: list[tuple[str, str]]) -> None:
        self.output.write(self.get_header())
        for typed, following in [("", cmdo), *data]:
            self.output.write(self.row.format(shlex.quote(f"_{typed}"), shlex.quote(following)))
        self.output.write(self.get_trailer())


class Zsh(_Script):
    """The script for zsh."""

    row = "    {} {}\n"

    def get_header(self) -> str:
        return f"_{self.escaped_name}() {{\n  local -A following\n  following=(\n"

    def get_trailer(self) -> str:
        return f"{_ZSH_END}compdef _{self.escaped_name} {shlex.quote(self.name)}\n"


class Fish(_Script):
    """The script for fish."""

    row = "        case {}\n            echo {}\n"

    def get_header(self) -> str:
        return f"function _{self.escaped_name}_after\n    switch $argv[1]\n"

    def get_trailer(self) -> str:
        function = f"_{self.escaped_name}"
        register = f"complete -c {shlex.quote(self.name)} -f -a '({function})'\n"
        return _FISH_END.replace("_FUNCTION", function) + register
