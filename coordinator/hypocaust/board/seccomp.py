"""The sandbox's system-call filter, compiled by libseccomp.

It shuts the parts of the kernel that no computation needs and that most exploits go through.
"""

import ctypes
import errno
import socket
import termios
from pathlib import Path

_FORBIDDEN = """
    mount umount umount2 pivot_root chroot open_tree move_mount fsopen fsconfig fsmount fspick
    mount_setattr unshare setns name_to_handle_at open_by_handle_at quotactl quotactl_fd swapon
    swapoff bpf perf_event_open userfaultfd fanotify_init lookup_dcookie add_key request_key keyctl
    init_module finit_module delete_module kexec_load kexec_file_load reboot syslog acct vhangup
    settimeofday clock_settime clock_settime64 iopl ioperm modify_ldt vm86 vm86old uselib _sysctl
    nfsservctl vmsplice kcmp pidfd_getfd
"""
# Libraries take "no such call" as their cue for an older one. A filter cannot see clone3's flags.
_ABSENT = "clone3 io_uring_setup io_uring_enter io_uring_register"
_TOO_NEW = range(457, 512)  # added after Linux 6.7, under the same numbers on every architecture
_NEW_NAMESPACES = (0x20000, 0x2000000, 0x4000000, 0x8000000, 0x10000000, 0x20000000, 0x40000000)
_FAMILIES = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK)

_ALLOW, _ERRNO = 0x7FFF0000, 0x00050000
_EQUAL, _ABOVE, _MASKED_EQUAL = 4, 6, 7
_OPTIMIZE, _AS_A_TREE = 8, 2
_UNKNOWN = -1


class _Comparison(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    )


def write_filter(path: Path) -> None:
    """Write the program that bubblewrap's --seccomp reads. Raises OSError without the library."""
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(_ALLOW))

    def check(result: int) -> None:
        if result < 0:
            raise OSError(-result, "libseccomp refuses the filter")

    def refuse(call: str | int, error: int, *tests: tuple[int, ...]) -> None:
        if isinstance(call, str):
            call = library.seccomp_syscall_resolve_name(call.encode())
        if call != _UNKNOWN:
            array = (_Comparison * len(tests))(*(_Comparison(*test) for test in tests))
            check(library.seccomp_rule_add_array(context, _ERRNO | error, call, len(tests), array))

    try:
        library.seccomp_attr_set(context, _OPTIMIZE, _AS_A_TREE)
        for name in _FORBIDDEN.split():
            refuse(name, errno.EPERM)
        for absent in (*_ABSENT.split(), *_TOO_NEW):
            refuse(absent, errno.ENOSYS)
        for flag in _NEW_NAMESPACES:
            refuse("clone", errno.EPERM, (0, _MASKED_EQUAL, flag, flag))
        refuse("ioctl", errno.EPERM, (1, _MASKED_EQUAL, 0xFFFFFFFF, termios.TIOCSTI))
        for name in ("socket", "socketpair"):
            refuse(name, errno.EAFNOSUPPORT, (0, _ABOVE, max(_FAMILIES)))
            for family in set(range(max(_FAMILIES))).difference(_FAMILIES):
                refuse(name, errno.EAFNOSUPPORT, (0, _EQUAL, family))
        with path.open("wb") as file:
            check(library.seccomp_export_bpf(context, file.fileno()))
    finally:
        library.seccomp_release(context)
