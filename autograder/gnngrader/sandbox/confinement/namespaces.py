"""Confinement by namespaces: a private file tree, network and list of processes."""

import fcntl
import os
import socket
import struct
from contextlib import suppress
from pathlib import Path

from gnngrader.sandbox.confinement.libc import call
from gnngrader.sandbox.confinement.plan import DEVICES, Plan

_NEW_MOUNT, _NEW_IPC, _NEW_USER, _NEW_PID, _NEW_NET = 1 << 17, 1 << 27, 1 << 28, 1 << 29, 1 << 30
_READ_ONLY, _NO_SUID, _NO_DEV, _NO_EXEC = 1, 2, 4, 8
_BIND, _RECURSIVE, _PRIVATE = 1 << 12, 1 << 14, 1 << 18
_SYS_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE = 442, -100, 0x8000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_NOBODY = 65534


def unshare() -> None:
    """The caller's next child is process 1 of the new namespaces, and its death ends them."""
    user, group = os.geteuid(), os.getegid()
    call("unshare", _NEW_USER | _NEW_MOUNT | _NEW_IPC | _NEW_PID | _NEW_NET)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{_NOBODY} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{_NOBODY} {group} 1")


def furnish(plan: Plan) -> None:
    """Build the file tree from the plan, and move into it. Process 1 calls this."""
    root = Path(plan.home, "root")
    root.mkdir()
    call("mount", "none", "/", 0, _RECURSIVE | _PRIVATE, 0)
    _mount_empty(root, plan.file_bytes)
    for name in ("tmp", "proc", "dev/shm"):
        (root / name).mkdir(parents=True)
    rules, covered = plan.visibility(), []
    for path, shown in sorted(rules.items()):
        inherited = next((rules[above] for above in path.parents if above in rules), False)
        if shown and not inherited:
            _bind(path, root, read_only=True)
        elif inherited and not shown:
            covered.append(root / path.relative_to("/"))
            _cover(covered[-1])
    for device in DEVICES:
        _bind(Path(device), root, read_only=True)
    for folder in (plan.folder, plan.home):
        _bind(Path(folder), root, read_only=False)
    # Only now, since the binds above may have needed a mount point in one.
    for target in covered:
        _make_read_only(target, recursive=False)
    (root / "dev/fd").symlink_to("/proc/self/fd")
    # A container that masks parts of its own /proc refuses a new one. Little needs it.
    with suppress(PermissionError):
        call("mount", "proc", root / "proc", "proc", _READ_ONLY | _NO_SUID | _NO_DEV | _NO_EXEC, 0)
    os.chroot(root)
    os.chdir("/")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def _mount_empty(target: Path, size: int) -> None:
    call("mount", "tmpfs", target, "tmpfs", _NO_SUID | _NO_DEV, f"size={size},nr_inodes=20000")


def _cover(target: Path) -> None:
    if target.is_dir():
        _mount_empty(target, 4096)
    else:
        call("mount", os.devnull, target, 0, _BIND, 0)


def _bind(source: Path, root: Path, *, read_only: bool) -> None:
    target = root / source.relative_to("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        target.mkdir(exist_ok=True)
    else:
        target.touch()
    call("mount", source, target, 0, _BIND | (_RECURSIVE if read_only else 0), 0)
    if read_only:
        _make_read_only(target, recursive=True)


def _make_read_only(target: Path, *, recursive: bool) -> None:
    flags = struct.pack("4Q", _READ_ONLY | _NO_SUID, 0, 0, 0)
    depth = _AT_RECURSIVE if recursive else 0
    call("syscall", _SYS_MOUNT_SETATTR, _AT_FDCWD, target, depth, flags, len(flags))
