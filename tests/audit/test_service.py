import subprocess
import sys

import numpy as np
import pytest

from distrep.classes import pool
from distrep.fairness.population import describe_population
from distrep.fairness.service import describe_service

PEOPLE = {("F",): 20, ("M",): 60, ("rare",): 2, (None,): 15}
RATINGS = np.array([[300, 100, 200, 400], [50, 150, 100, 700], [1, 2, 3, 4], [9, 0, 0, 1]])


@pytest.fixture
def service():
    counts = RATINGS.reshape(-1, 2, 2)
    return describe_service(pool("gender", PEOPLE, 10), counts, counts[[1, 1, 2, 3]])


def test_each_rating_is_a_case_before_and_after(service):
    women = service.before.classes[0]
    assert (women.rows, women.independence, women.tpr, women.accuracy) == (1000, 0.5, 4 / 6, 0.7)
    assert service.before.indices.maxmin["independence"] == pytest.approx(0.35)
    assert service.after.indices.maxmin["independence"] == 0
    assert service.after.groups == [["F", "M"]]


def test_few_people_get_no_statistic_however_many_ratings_they_gave(service):
    assert [one.name for one in service.before.classes] == ["F", "M", "(unknown)"]


def test_many_ratings_by_few_people_do_not_narrow_an_interval(service):
    interval = service.before.classes[0].intervals["independence"]
    assert interval == pytest.approx((0.2993, 0.7007), abs=1e-4)  # Wilson's, for 10 of 20.


def test_a_population_is_measured_before_pooling_and_without_the_unknown():
    population = describe_population(PEOPLE)
    assert (population.min, population.max) == (1, 82 / (3 * 60))
    assert (population.people, population.unknown) == (82, 15)
    assert population.balance.imbalance_ratio == pytest.approx(2 / 60)
    assert "rare" not in population.model_dump_json()


def test_a_crossing_counts_its_empty_combinations():
    population = describe_population({("F", "old"): 1, ("M", "young"): 3, ("X", None): 4})
    assert (population.combinations, population.min, population.max) == (6, 2 / 6, 4 / 18)


def test_what_cannot_be_measured_is_null():
    assert describe_population({(None,): 5}).max is None
    assert describe_population({("F",): 5}).balance.gini is None


def test_no_heavy_library_is_imported():
    code = "import sys, distrep.fairness.population; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"pandas", "scipy.stats", "sklearn"} & set(loaded.stdout.split())


def test_weights_decide_the_rates_and_leave_the_counts():
    counts = RATINGS.reshape(-1, 2, 2)
    weights = counts * [[1.0, 3.0], [1.0, 3.0]]
    weights[1] = 0
    classes = pool("gender", PEOPLE, 10)
    found = describe_service(classes, counts, None, (weights, None), grouped=False).before
    women, men, _ = found.classes
    assert (women.rows, women.counts["tp"], women.independence) == (1000, 400, 0.75)
    assert (men.independence, found.groups, found.treatment) == (None, [], None)
