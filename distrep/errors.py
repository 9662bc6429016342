"""The ways a run can fail. Every message gives the cause, then the remedy."""


class DistrepError(Exception):
    """A failure that its message explains in full, so no traceback is shown."""

    exit_code = 1

    def __init__(self, message: str, *, user_ids: tuple[str, ...] = ()) -> None:
        """`user_ids` are any that the message quotes, for a JSON log to leave out."""
        super().__init__(message)
        self.user_ids = user_ids


class InputError(DistrepError):
    """The input or the settings are wrong, so retrying will not help."""

    exit_code = 2


class ResultRejected(DistrepError):
    """The result failed a gate or did not converge, and was not published."""

    exit_code = 3


class RunFailed(DistrepError):
    """Something round the job failed, such as the cluster or the disk. A retry may succeed."""
