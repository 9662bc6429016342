"""Keeps secrets and users' data out of logs and summaries."""

import re

# A secret key may hold a slash; digits and a slash after the colon are a port and a path.
_CREDENTIALS = re.compile(r"(?<=://)(?:[^\s/:]*:(?!\d+/)\S*|[^\s/]*)@")
# A question mark with no NAME= after it belongs to a glob.
_QUERY = re.compile(r"(://[^\s?]*\?)[^\s/=]+=[^\s'\"]*")
# As `repr` writes text. A quote that follows a letter is an apostrophe, unless it opens bytes.
_QUOTED = re.compile(r"""(?<!\w)b?(['"])(?:\\.|(?!\1).)*\1""")
_PARTITION = re.compile(r"(?<![^/\s])([^/\s=]+=)[^/\n]*(?=/)")


def without_secrets(text: str) -> str:
    """The text with the credentials and the query of every URL in it masked."""
    return _QUERY.sub(r"\1***", _CREDENTIALS.sub("***@", text))


def without_data(text: str) -> str:
    """The text with all that it quotes masked, and the value of every `key=value` folder.

    A message about bad input quotes a line, a cell or a column name, and any of them may be a
    user id. So may the name of a partition.
    """
    return _PARTITION.sub(r"\1***", _QUOTED.sub("'***'", text))
