import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from random_models import probing_rows, random_model

from gambench.additive import AdditiveModel, Axis, Term
from gambench.additive.explanation import LEADING_PAIRS, Explanation, explain
from gambench.additive.purify import purify
from gambench.core.links import Identity
from gambench.core.schema import Column, Schema

TASKS = st.sampled_from(["regression", "binary", "multiclass"])


@settings(derandomize=True, max_examples=8, deadline=None)
@given(st.integers(0, 999), st.sampled_from([1e-6, 1.0, 1e9]))
def test_terms_are_those_of_the_purified_model_to_a_share_of_their_importance(seed, unit):
    model = random_model(seed=seed)
    model = replace(model, terms=[Term(t.axes, unit * t.scores, t.counts) for t in model.terms])
    pure, explanation, X = purify(model), explain(model), probing_rows(model, 50)
    parts, importances = pure.contributions(X), pure.importances()
    assert len(explanation.importances) == len(importances)
    for key, importance in explanation.importances.items():
        name = pure.term_names[pure.term_index(key)]
        assert importance == importances[name]
        values = explanation.at(key, *(X[column] for column in key))[:, 0]
        most = max(importance, 1e-12) / (512 if len(key) == 1 else 64)
        assert_allclose(values, parts[name], atol=most)


@settings(derandomize=True, max_examples=8, deadline=None)
@given(TASKS, st.integers(0, 999))
def test_a_trip_through_json_changes_no_bit(task, seed):
    model = random_model(task, seed)
    before = explain(model, [] if model.classes is None else model.classes.tolist()).leading()
    after = Explanation.from_plain(json.loads(json.dumps(before.to_plain())))
    assert (after.columns, after.importances) == (before.columns, before.importances)
    assert after.terms.keys() == before.terms.keys()
    for key, term in before.terms.items():
        assert after.terms[key].scores.tobytes() == term.scores.tobytes()
        assert_array_equal(after.terms[key].counts, term.counts)


def test_a_dropped_pair_is_unknown_and_an_absent_one_is_zero():
    whole = explain(random_model().without(("flag", "code")))
    pairs = sorted((key for key in whole.terms if len(key) == 2), key=whole.importances.get)
    leading = whole.leading([pairs[0]])
    assert set(filter(leading.knows, pairs)) == {pairs[0], *pairs[-LEADING_PAIRS:]}
    assert leading.knows(("code", "flag"))
    assert not whole.without_tables().knows(("code", "flag"))


def test_merged_cells_of_a_fine_pair_hold_their_rows_mean():
    rng = np.random.default_rng(0)
    names = tuple(f"c{i:03}" for i in range(90))
    columns = (Column("a", "number"), Column("b", "category", names))
    axes = (Axis(0, edges=np.arange(1.0, 200)), Axis(1, groups=np.arange(90)))
    counts = np.pad(rng.integers(1, 5, (200, 90)), (0, 1))
    term = Term(axes, rng.normal(size=(201, 91, 1)), counts)
    model = purify(AdditiveModel(Schema(("a", "b"), columns, {}), Identity(), None, 0, [term]))
    explanation = explain(model)
    pair = explanation.terms["a", "b"]
    assert max(pair.counts.shape) <= 65

    # One row for each unit of weight, placed by the coarse axes and scored by the fine table.
    a, b = (np.repeat(index.ravel(), counts.ravel()) for index in np.indices(counts.shape))
    cells = pair.axes[0].slots(a + 0.5), pair.axes[1].slots(b.astype(float))
    rows, sums = np.zeros((2, *pair.counts.shape))
    np.add.at(rows, cells, 1)
    np.add.at(sums, cells, model.terms[-1].scores[a, b, 0])
    assert_array_equal(pair.counts, rows)
    means = sums / rows.clip(1)
    assert pair.scores[..., 0] == pytest.approx(means, abs=explanation.importances["a", "b"] / 60)
