"""Real spammers are listed, and real honest raters are not."""

import pandas as pd
import pytest
from scipy.stats import mannwhitneyu

import distrep


def test_amazons_spammers_come_before_its_other_reviewers(shared_data):
    ratings = shared_data / "amazon-spam" / "ratings.csv"
    suspects = distrep.suspects(ratings, min_suspicion=0).suspects
    labels = pd.read_csv(shared_data / "amazon-spam" / "labels.csv")
    suspicion = labels["user"].map(suspects.set_index("user")["suspicion"]).fillna(0)
    spammers, others = (suspicion[labels["fraud"] == label] for label in (1, 0))
    assert mannwhitneyu(spammers, others).statistic / len(spammers) / len(others) >= 0.8
    assert labels["fraud"][suspicion >= 0.6].mean() >= 0.8


@pytest.mark.parametrize(("name", "scale"), [("ml-latest-small", None), ("movietweetings", "0:10")])
def test_an_honest_log_has_few_suspects(shared_data, name, scale):
    summary = distrep.suspects(shared_data / name / "ratings.csv", scale=scale).summary
    assert summary.suspects.accounts <= 0.01 * summary.input.users
