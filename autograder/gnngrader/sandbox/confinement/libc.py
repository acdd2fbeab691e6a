"""The Linux calls that Python 3.11's `os` lacks."""

import ctypes
import os
import struct

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 36, 38
_CAPABILITY_VERSION_3 = 0x20080522
_libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: int | str | bytes | os.PathLike[str]) -> None:
    values = [ctypes.c_long(a) if isinstance(a, int) else os.fsencode(a) for a in arguments]
    if getattr(_libc, name)(*values) == -1:
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")


def prctl(option: int, value: int) -> None:
    call("prctl", option, value, 0, 0, 0)


def drop_privileges() -> None:
    """For good: not even running a program brings them back."""
    prctl(_PR_SET_NO_NEW_PRIVS, 1)
    call("capset", struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24))
