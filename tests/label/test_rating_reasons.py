"""`rank --method calibrated` gives raters the same reasons."""

import numpy as np
import pandas as pd

import distrep


def test_bad_raters_of_stars_get_their_reason():
    random = np.random.default_rng(0)
    user, item = np.divmod(np.arange(40 * 80), 80)
    stars = np.rint(random.normal(np.linspace(1.5, 4.5, 80)[item], 0.7)).clip(1, 5)
    planted = [np.where(item < 2, 1, 4), random.integers(1, 6, len(item)), 6 - stars]
    stars = np.select([user == 0, user == 1, user == 2], planted, stars)
    log = pd.DataFrame({"user": user, "item": item, "rating": stars})
    users = distrep.rank(log, method="calibrated").users.set_index("user")
    assert users.reason.dropna().to_dict() == {
        0: "gives one answer 97% of the time",
        1: "no better than chance",
        2: "swaps high and low",
    }
