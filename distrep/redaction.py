"""Keeps the secrets that a URL can carry out of logs and summaries."""

import re


def without_secrets(text: str) -> str:
    """The text with the credentials and the query of every URL in it masked."""
    text = re.sub(r"(?<=://)(?:[^\s/@]*|[^\s/:]*:(?!\d+/)\S*)@", "***@", text)
    return re.sub(r"(://[^\s?]*\?)[^\s'\"]*=[^\s'\"]*", r"\1***", text)
