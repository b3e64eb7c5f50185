"""What only the machine of scripts/test-vm can show: AppArmor, cgroup v2 and swap."""

from harness import IMAGE, docker

HOG = "block = b'x' * (100 << 20); print('held')"


def test_apparmor_confines_a_sandbox(ctrun):
    assert ctrun.ok("run", "cat", "/proc/self/attr/current") == "docker-default (enforce)\n"


def test_the_caps_are_those_of_cgroup_v2(ctrun):
    caps = ("--memory=64m", "--cpus=0.5", "--pids=20")
    script = "cd /sys/fs/cgroup; cat memory.max memory.swap.max cpu.max pids.max"
    found = ctrun.ok("run", *caps, "sh", "-c", script)
    assert found.splitlines() == [str(64 << 20), "0", "50000 100000", "20"]


def test_swap_does_not_stretch_the_memory_cap(ctrun):
    control = ("--rm", "--network=none", "--memory=64m", "--memory-swap=256m", IMAGE)
    assert docker("run", *control, "python3", "-c", HOG) == "held\n"
    assert ctrun.json("exec", "--memory=64m", "-c", HOG)["status"] == "oom"
