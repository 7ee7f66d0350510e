"""Hides the passwords of databases. ``openstack`` loads this on every run, so it imports little."""

import logging
import re

# A password may have an @ or a space that was not escaped. HTTP URLs are left alone, since
# what follows their colon is a port.
_BEFORE_THE_HOST = re.compile(r"(?<!http)(?<!https)(://[^\s:/@]*:)[^@]*(?:@\S*)?@")
_IN_THE_QUERY = re.compile(r"([?&](?:password|passwd|pwd)=)[^\s&]*", re.IGNORECASE)


def without_passwords(text: str) -> str:
    return _IN_THE_QUERY.sub(r"\1***", _BEFORE_THE_HOST.sub(r"\1***@", text))


def hide_passwords(record: logging.LogRecord) -> bool:
    """A filter for a logger that repeats the command line."""
    record.msg, record.args = without_passwords(record.getMessage()), ()
    return True
