"""Keeps the secrets that a URL can carry out of logs and summaries."""

import re

# A secret key may hold a slash; digits and a slash after the colon are a port and a path.
_CREDENTIALS = re.compile(r"(?<=://)(?:[^\s/:]*:(?!\d+/)\S*|[^\s/]*)@")
# A question mark with no NAME= after it belongs to a glob.
_QUERY = re.compile(r"(://[^\s?]*\?)[^\s/=]+=[^\s'\"]*")


def without_secrets(text: str) -> str:
    """The text with the credentials and the query of every URL in it masked."""
    return _QUERY.sub(r"\1***", _CREDENTIALS.sub("***@", text))
