"""Reweighing and thresholds under the held-out test, against Fairlearn and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score

import distrep
from distrep.commands.complete import classifier
from distrep.commands.complete.results import REWEIGHING
from distrep.fairness.remedies import AS_IT_IS, EQUAL_SELECTION
from tests.audit.oracle import report_of

FEATURES = "age,edu_num,marital,relationship,hours,gain,sex"


def weights_by_hand(sex, label):
    table = pd.DataFrame({"sex": sex, "label": label, "one": 1})
    rows = [table.groupby(by).one.transform("sum") for by in ("sex", "label", ["sex", "label"])]
    return (rows[0] * rows[1] / rows[2] / len(table)).to_numpy()


@pytest.fixture(scope="module")
def adult(shared_data):
    """The run, and the sample, matrix and split that it trained on."""
    table, seen, encode = (
        pd.read_parquet(shared_data / "adult/train.parquet"),
        [],
        classifier.encode,
    )

    def record(features, training):
        seen.extend([features["sex"].to_numpy(), encode(features, training), training])
        return seen[1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(classifier, "encode", record)
        result = distrep.complete(table, attribute="sex", label="high_income", train=FEATURES)
    in_order = table.sort_values(["sex", "high_income"])
    assert list(in_order.sex) == list(seen[0])
    return result, in_order.high_income.to_numpy(), *seen


@pytest.mark.parametrize("name", [AS_IT_IS, REWEIGHING, EQUAL_SELECTION])
def test_each_remedy_costs_what_the_peers_find(adult, name):
    result, label, sex, matrix, training = adult
    weights = weights_by_hand(sex[training], label[training]) if name == REWEIGHING else None
    model = LogisticRegression(max_iter=1000).fit(matrix[training], label[training], weights)
    predicted, unseen = model.predict(matrix[~training]), {"sensitive_features": sex[~training]}
    if name == EQUAL_SELECTION:
        peer = ThresholdOptimizer(estimator=model, prefit=True, predict_method="predict_proba")
        peer.fit(matrix[training], label[training], sensitive_features=sex[training])
        predicted = peer.predict(matrix[~training], random_state=0, **unseen)
    expected = (
        metrics.demographic_parity_ratio(label[~training], predicted, **unseen),
        metrics.equalized_odds_difference(label[~training], predicted, **unseen),
        accuracy_score(label[~training], predicted),
    )
    ours = next(remedy for remedy in result.summary.training.remedies if remedy.name == name)
    found = (ours.impact_ratio, ours.equalized_odds_gap, ours.accuracy)
    print(name, np.round(found, 3), np.round(expected, 3))
    assert found == pytest.approx(expected, abs=0.02)


def test_the_published_weights_are_kamiran_and_calders(adult):
    result, label, sex, *_ = adult
    weights = result.combinations.set_index(["sex", "label"]).weight
    assert list(weights[list(zip(sex, label, strict=True))]) == pytest.approx(
        list(weights_by_hand(sex, label))
    )
    assert "unlawful in some settings" in report_of(result)
