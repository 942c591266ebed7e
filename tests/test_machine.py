import os

import pytest

from evalreport import machine

GB = 10**9
CORES, MEMORY = 16, 64 * GB
UNLIMITED = 9223372036854771712


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Lays out a process's memberships and the cgroup files on a machine of 16 cores and 64 GB."""
    monkeypatch.setattr(machine, "MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(CORES)), raising=False)
    monkeypatch.setattr(os, "sysconf", {"SC_PAGE_SIZE": 1000, "SC_PHYS_PAGES": MEMORY // 1000}.get)

    def lay_out(memberships, files):
        if memberships is not None:
            machine.MEMBERSHIPS.write_text(memberships + "\n")
        for name, content in files.items():
            (machine.CGROUPS / name).parent.mkdir(parents=True, exist_ok=True)
            (machine.CGROUPS / name).write_text(f"{content}\n")

    return lay_out


@pytest.mark.parametrize(
    ("memberships", "files", "expected"),
    [
        ("0::/", {"memory.max": GB}, GB),
        ("0::/", {"memory.max": "max"}, MEMORY),
        ("0::/", {"memory.max": 100 * GB}, MEMORY),
        ("0::/a/b", {"a/b/memory.max": GB, "a/memory.max": 2 * GB}, GB),
        ("0::/a/b/c", {"a/b/c/memory.max": "max", "a/b/memory.max": 3 * GB, "a/memory.max": 2 * GB}, 2 * GB),
        ("0::/a", {"other/memory.max": GB, "a/child/memory.max": GB}, MEMORY),
        ("0::/pod:with:colons", {"pod:with:colons/memory.max": GB}, GB),
        ("0::/not/mounted", {"memory.max": GB}, GB),
        ("4:memory:/a\n0::/", {"memory/a/memory.limit_in_bytes": UNLIMITED}, MEMORY),
        ("4:memory:/a/b", {"memory/a/b/memory.limit_in_bytes": UNLIMITED, "memory/a/memory.limit_in_bytes": GB}, GB),
        ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": GB}, GB),
        ("4:memory:/\n3:pids:/a", {"memory/a/memory.limit_in_bytes": GB}, MEMORY),
        (None, {"memory.max": GB}, GB),
    ],
)
def test_the_smallest_memory_limit_wins(memberships, files, expected, system):
    system(memberships, files)
    assert machine.memory_bytes() == expected


def quota(folder, microseconds):
    return {f"{folder}/cpu.cfs_quota_us": microseconds, f"{folder}/cpu.cfs_period_us": 100_000}


@pytest.mark.parametrize(
    ("memberships", "files", "expected"),
    [
        ("0::/", {"cpu.max": "400000 100000"}, 4),
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "1000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, CORES),
        ("0::/", {"cpu.max": "6400000 100000"}, CORES),
        ("0::/a/b", {"a/b/cpu.max": "800000 100000", "a/cpu.max": "150000 50000"}, 3),
        ("0::/not/mounted", {"cpu.max": "200000 100000"}, 2),
        ("2:cpu:/a", quota("cpu/a", -1), CORES),
        ("2:cpu,cpuacct:/a/b", quota("cpu,cpuacct/a/b", -1) | quota("cpu,cpuacct/a", 250_000), 3),
        ("2:cpuacct,cpu:/docker/abc", quota("cpu", 200_000), 2),
        ("3:cpuset:/a\n2:cpu:/", quota("cpu/a", 100_000), CORES),
    ],
)
def test_the_smallest_cpu_quota_wins_and_is_rounded_up(memberships, files, expected, system):
    system(memberships, files)
    assert machine.cores() == expected


def test_unreadable_files_set_no_limit(system):
    system("0::/a/b", {"a/b/memory.max/folder": "", "a/b/cpu.max": "", "a/memory.max": GB, "a/cpu.max": "? 0"})
    assert (machine.cores(), machine.memory_bytes()) == (CORES, GB)


def test_without_cgroups_or_affinity_the_machine_is_the_limit(system, monkeypatch):
    monkeypatch.delattr(os, "sched_getaffinity")
    monkeypatch.setattr(os, "cpu_count", lambda: 10)
    assert (machine.cores(), machine.memory_bytes()) == (10, MEMORY)
