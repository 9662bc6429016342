import pytest

from distrep.errors import InputError
from distrep.runtime import resources
from distrep.runtime.plan import Plan
from distrep.runtime.resources import MB, cluster_resources, local_resources
from distrep.runtime.runner import Runner
from tests.runtime.jobs import empty_job


@pytest.fixture(autouse=True)
def large_machine(monkeypatch):
    monkeypatch.setattr(resources, "CPU_COUNT", 64)
    monkeypatch.setattr(resources.psutil, "virtual_memory", type("Memory", (), {"total": 10**12}))
    for name in ("CPUS_PER_TASK", "CPUS_ON_NODE", "MEM_PER_NODE", "MEM_PER_CPU"):
        monkeypatch.delenv(f"SLURM_{name}", raising=False)


@pytest.fixture
def no_cgroup(monkeypatch):
    monkeypatch.setattr(resources, "cgroup_memory_limits", list)


@pytest.mark.usefixtures("no_cgroup")
@pytest.mark.parametrize(
    ("memory", "threads", "slots", "task_memory"),
    [
        (1000 * MB, 2, 2, 350 * MB),
        (900 * MB, 16, 3, 200 * MB),
        (400 * MB, 4, 1, 100 * MB),
        (None, 2, 2, 1850 * MB),
        (None, 50, 50, 494 * MB),
    ],
)
def test_threads_share_what_the_libraries_leave(memory, threads, slots, task_memory):
    assert local_resources(memory, threads) == Runner(slots, task_memory, slots * task_memory)


def test_too_little_memory_is_refused_with_the_least():
    with pytest.raises(InputError, match="at least 350MB"):
        local_resources(100 * MB, 1)


@pytest.mark.usefixtures("no_cgroup")
@pytest.mark.parametrize("grant", [{"MEM_PER_NODE": "2048"}, {"MEM_PER_CPU": "512"}])
def test_defaults_respect_slurm(monkeypatch, grant):
    for name, value in ({"CPUS_PER_TASK": "4"} | grant).items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    have = local_resources(None, None)
    assert have.slots == 4
    assert have.driver_memory == 0.75 * 2**31 - 300 * MB


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/memory.max": "2000000000", "job/step/memory.max": "max"}),
        ("0::/", {"memory.max": "2000000000"}),
        ("5:cpu,cpuacct:/\n4:memory:/docker/1", {"memory/memory.limit_in_bytes": "2000000000"}),
    ],
)
def test_a_limit_on_any_cgroup_above_the_process_is_found(tmp_path, membership, files):
    tree = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (tree | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert resources.cgroup_memory_limits(tmp_path) == [2000 * MB]


def test_a_cgroup_limit_caps_even_the_memory_asked_for(monkeypatch):
    monkeypatch.setattr(resources, "cgroup_memory_limits", lambda: [1000 * MB])
    assert local_resources(8000 * MB, 1).task_memory == 600 * MB


def test_the_tightest_worker_sizes_the_tasks():
    workers = [{"nthreads": 2, "memory_limit": 2000 * MB}, {"nthreads": 1, "memory_limit": None}]
    have = cluster_resources(None, workers)
    assert (have.slots, have.task_memory) == (3, 600 * MB)
    assert cluster_resources(700 * MB, workers).task_memory == 200 * MB
    with pytest.raises(InputError, match="fewer threads"):
        cluster_resources(None, [{"nthreads": 16, "memory_limit": 1000 * MB}])


def test_a_plan_that_cannot_fit_is_refused_with_the_size_it_needs():
    hungry = Plan(rows=1, tasks=1, memory_bytes=900 * MB, scratch_bytes=0)
    with empty_job(memory="1GB") as job:
        with pytest.raises(InputError, match=r"--memory 1\.3GB or more"):
            job.require(hungry)
        with pytest.raises(InputError, match=r"1000000\.0GB of scratch"):
            job.require(Plan(rows=1, tasks=1, memory_bytes=0, scratch_bytes=10**15))
    with empty_job(memory="1.3GB") as job:
        job.require(hungry)
