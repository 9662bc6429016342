"""The ways a run can fail. Every message gives the cause, then the remedy."""


class DistrepError(Exception):
    """A failure that its message explains in full, so no traceback is shown."""

    exit_code = 1


class InputError(DistrepError):
    """The input or the settings are wrong, so retrying will not help."""

    exit_code = 2


class ResultRejected(DistrepError):
    """The result failed a gate or did not converge, and was not published."""

    exit_code = 3


class RunFailed(DistrepError):
    """Something round the job failed, such as the cluster or the disk. A retry may succeed."""
