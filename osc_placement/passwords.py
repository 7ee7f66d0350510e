"""Hides the passwords in URLs. ``openstack`` loads this on every run, so it imports little."""

import logging
import re

# Up to the last @ of the word, since a password may have one that was not escaped.
_BEFORE_THE_HOST = re.compile(r"(://[^\s:/@]*:)\S*@")
_IN_THE_QUERY = re.compile(r"([?&](?:password|passwd|pwd)=)[^\s&]*", re.IGNORECASE)


def without_passwords(text: str) -> str:
    return _IN_THE_QUERY.sub(r"\1***", _BEFORE_THE_HOST.sub(r"\1***@", text))


def hide_passwords(record: logging.LogRecord) -> bool:
    """A filter for a logger that repeats the command line."""
    record.msg, record.args = without_passwords(record.getMessage()), ()
    return True
