"""``nova-manage`` inside the running Nova, which alone can reach its in-memory databases."""

import contextlib
import io
import traceback
from unittest import mock

from oslo_config import cfg


def _dispatch(words):
    # Few tests need this slow import.
    from nova.cmd import common, manage

    # The program's main() would parse into Nova's own options, and so reset the running services'.
    options = cfg.ConfigOpts()
    options.register_cli_opt(manage.category_opt)
    options(words, prog="nova-manage", default_config_files=[], default_config_dirs=[])
    with mock.patch.object(common, "CONF", options):
        action, args, kwargs = common.get_action_fn()
    return action(*args, **kwargs)


def run(words):
    """The exit code, stdout and stderr."""
    stdout, stderr = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
        try:
            code = _dispatch(words)
        except SystemExit as stop:
            code = stop.code
        except Exception:
            traceback.print_exc(file=stdout)
            code = 255
    return code or 0, stdout.getvalue(), stderr.getvalue()
