"""A plot's band, the score and two spreads either side, covers most of a known effect."""

import numpy as np
import pandas as pd
import pytest
from small_models import small

SHAPES = {
    "curve": lambda x: np.sin(3 * x),
    "line": lambda x: 0.7 * x,
    "jump": lambda x: 1.0 * (x > 0.2),
    "none": lambda x: 0 * x,
}


def coverage(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (n_rows, len(SHAPES))), columns=list(SHAPES))
    truth = X.transform(SHAPES)
    y = truth.sum(axis=1) + rng.standard_normal(n_rows)
    table = small("grid", interactions=0, random_state=seed).fit(X, y).to_additive()
    errors = (table.contributions(X) - (truth - truth.mean())).abs()
    spreads = {
        column: term.spread[term.axes[0].slots(X[column].to_numpy()), 0]
        for column, term in zip(table.term_names, table.terms, strict=True)
    }
    return (errors <= 2 * pd.DataFrame(spreads)).mean()


@pytest.mark.parametrize("n_rows", [500, 5000])
def test_the_grid_gam_s_bands_cover_most_rows_but_not_all(n_rows):
    covered = sum(coverage(n_rows, seed) for seed in range(10)) / 10
    assert covered.between(0.75, 0.98).all(), covered
