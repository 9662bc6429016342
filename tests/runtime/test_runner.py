import operator
import time
from functools import partial

import pytest

from distrep.errors import InputError
from tests.runtime.jobs import empty_job


@pytest.fixture(params=["threads", "cluster"])
def client(request):
    return request.getfixturevalue("cluster") if request.param == "cluster" else None


def bracket(left, right):
    return f"({left} {right})"


def refuse_once_seen(path):
    while not path.exists():
        time.sleep(0.01)
    raise InputError("Row 7 is wrong. Mend it.")


def work_slowly(began, ended):
    began.touch()
    time.sleep(1)
    ended.touch()


def test_results_come_in_the_order_of_the_tasks(client):
    with empty_job(client) as job:
        for count in (0, 1, 127, 129, 257):
            tasks = [partial(operator.mul, i, i) for i in range(count)]
            assert job.runner.run("square", tasks) == [i * i for i in range(count)]


def test_results_that_look_like_graphs_stay_data(client):
    with empty_job(client) as job:
        assert job.runner.run("echo", [partial(tuple, [len, "ab"]), list]) == [(len, "ab"), []]


def test_the_tree_of_merges_depends_on_the_number_of_tasks_alone(client):
    with empty_job(client) as job:
        tasks = [partial(str, i) for i in range(5)]
        assert job.runner.reduce("join", tasks, bracket) == "((0 1) (2 (3 4)))"
        assert job.runner.reduce("join", tasks[:1], bracket) == "0"


def test_an_input_error_surfaces_as_itself_once_running_tasks_have_ended(client, tmp_path):
    began, ended = tmp_path / "began", tmp_path / "ended"
    tasks = [partial(work_slowly, began, ended), partial(refuse_once_seen, began)]
    with pytest.raises(InputError, match="Row 7"), empty_job(client, threads=2) as job:
        job.runner.run("work", tasks)
    assert ended.exists()


class Counted:
    alive = most = 0

    def __init__(self, *_):
        Counted.alive += 1
        Counted.most = max(Counted.most, Counted.alive)

    def __del__(self):
        Counted.alive -= 1


def test_a_reduction_holds_few_partial_results():
    with empty_job(threads=2) as job:
        job.runner.reduce("count", [Counted] * 512, Counted)
    assert Counted.most <= 25
