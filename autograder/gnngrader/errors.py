"""Failures that the command line reports in one line."""

import errno
from concurrent.futures import CancelledError

_MACHINE_FAULTS = (
    errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO,
    errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN,
)  # fmt: skip


class CourseError(Exception):
    """The tool could not do its job: exit status 1."""

    exit_status = 1


class UsageError(CourseError):
    """The command named something that does not exist: exit status 2."""

    exit_status = 2


def stops_everyone(error: Exception) -> bool:
    """Whether the fault is the course's or the machine's, and so not one student's."""
    if isinstance(error, OSError):
        return error.errno in _MACHINE_FAULTS
    return isinstance(error, CourseError | CancelledError)
