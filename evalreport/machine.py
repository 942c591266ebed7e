"""The cores and memory that this process may use: the machine's, or less under a container's limits."""

import math
import os
from pathlib import Path, PurePosixPath

MEMBERSHIPS = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


def cores() -> int:
    """A quota of one and a half cores counts as two."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for folder in _cgroup_folders("cpu"):
        version_2 = _numbers(folder / "cpu.max")
        version_1 = _numbers(folder / "cpu.cfs_quota_us") + _numbers(folder / "cpu.cfs_period_us")
        match version_2 or version_1:
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    return min(limits)


def memory_bytes() -> int:
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 2**33]
    for folder in _cgroup_folders("memory"):
        limits += _numbers(folder / "memory.max")
        limits += _numbers(folder / "memory.limit_in_bytes")  # version 1, where no limit is a huge number
    return min(limits)


def _cgroup_folders(controller: str) -> list[Path]:
    """This process's cgroup and its ancestors. Some may not exist, as a container often has its own as the root."""
    folders = [CGROUPS, CGROUPS / controller]
    for line in _text(MEMBERSHIPS).splitlines():
        _, controllers, path = line.split(":", 2)
        # Version 2 names no controller. Version 1 mounts each line's controllers under their names.
        if not controllers or controller in controllers.split(","):
            own = PurePosixPath(path.lstrip("/"))
            mounts = {CGROUPS / controllers, CGROUPS / controller} if controllers else {CGROUPS}
            folders += [mount / cgroup for mount in mounts for cgroup in (own, *own.parents)]
    return folders


def _numbers(path: Path) -> list[int]:
    """The positive numbers in a file. "max" and -1, which mean no limit, are left out."""
    return [int(word) for word in _text(path).split() if word.isdecimal() and int(word) > 0]


def _text(path: Path) -> str:
    """Empty if the file is missing or unreadable."""
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
