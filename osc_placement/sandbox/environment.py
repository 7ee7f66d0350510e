"""The variables that point a client at the sandbox, and at nothing else."""

import shlex
from collections.abc import Mapping

from osc_placement.sandbox.folder import Folder
from osc_placement.sandbox.service import LOOPBACK

_CONTEXT = "PLACEMENT_CONTEXT"
# Worked out by the shell that runs the line, whose variables need not be the server's.
_UNSET = r"unset OS_CLOUD PLACEMENT_CONTEXT $(env | sed -n 's/^\(OS_[A-Za-z0-9_]*\)=.*/\1/p')"


def client_variables(
    endpoint: str, token: str, folder: Folder, inherited: Mapping[str, str]
) -> dict[str, str]:
    variables = {
        "OS_AUTH_TYPE": "admin_token",
        "OS_ENDPOINT": endpoint,
        "OS_TOKEN": token,
        # With no cloud defined, a script's --os-cloud fails instead of reaching production.
        "OS_CLIENT_CONFIG_FILE": str(folder.clouds),
        "OS_CLIENT_SECURE_FILE": str(folder.clouds),
    }
    if folder.context.exists():
        variables[_CONTEXT] = str(folder.context)
    if any(name.lower() in ("http_proxy", "all_proxy") for name in inherited):
        bypassed = inherited.get("no_proxy") or inherited.get("NO_PROXY")
        if bypassed != "*":
            variables["no_proxy"] = f"{bypassed},{LOOPBACK}" if bypassed else LOOPBACK
    return variables


def command_environment(
    variables: Mapping[str, str], inherited: Mapping[str, str]
) -> dict[str, str]:
    kept = {name: value for name, value in inherited.items() if not name.startswith("OS_")}
    kept.pop(_CONTEXT, None)
    return {**kept, **variables}


def shell_lines(variables: Mapping[str, str]) -> str:
    exports = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
    return "\n".join([_UNSET, *exports])
