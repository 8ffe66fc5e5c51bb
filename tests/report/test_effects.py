import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

from gambench.additive import AdditiveModel, Axis, Term
from gambench.benchmark.curves import curves_of
from gambench.benchmark.record import Predictions
from gambench.benchmark.summaries import read_summaries
from gambench.core.links import Identity, Logit, Softmax
from gambench.core.schema import Column, Schema
from gambench.report.comparison import Comparison
from gambench.report.effects import additive_fits, gather_effects
from gambench.report.sections.predictions import binned_means, error_shares, roc

YES_NO = ("n", "y")


def model_of(columns, tables, classes=None):
    """`tables` maps column positions to scores by category. All cells weigh the same."""
    terms = []
    for positions, scores in tables.items():
        axes = [Axis(p, groups=np.arange(len(columns[p].categories))) for p in positions]
        scores = np.reshape(scores, (*(axis.n_bins for axis in axes), -1))
        padding = [(0, 1)] * len(axes)
        counts = np.pad(np.ones(scores.shape[:-1]), padding)
        terms.append(Term(axes, np.pad(scores, [*padding, (0, 0)]), counts))
    schema = Schema(tuple(column.name for column in columns), tuple(columns), {})
    link = {0: Identity(), 2: Logit()}.get(len(classes or ()), Softmax())
    return AdditiveModel(schema, link, classes, np.zeros(scores.shape[-1]), terms)


def effects_of(folder, task, name, folds):
    folder.plan({"data": task}, folds=len(folds))
    for fold, model in enumerate(folds):
        folder.finish("data", name, fold, 0.5, model)
    return gathered(folder)


def gathered(folder):
    results = folder.read()
    comparison, (data,) = Comparison(results), results.run.datasets
    fits = additive_fits(comparison, data, read_summaries(results, "data"))
    return gather_effects(comparison, data, fits)


def test_folds_are_matched_by_category_name_and_centred(folder):
    folds = [
        model_of([Column("c", "category", ("p", "q", "r"))], {(0,): [11, 10, 9]}),
        model_of([Column("c", "category", ("r", "p"))], {(0,): [-3, 3]}),
    ]
    (shape,) = effects_of(folder, "regression", "ebm", folds).shapes
    ((mean, sd),) = shape.curves.values()
    assert list(shape.scale.ticks.values()) == ["p", "q", "r"]
    assert_allclose(mean[:, 0], [2, 0, -2], atol=1e-9)
    assert_allclose(sd[:, 0], [2**0.5, 0, 2**0.5], atol=1e-9)
    assert shape.importance == pytest.approx((2 / 3 + 3) / 2)


def test_a_pair_is_one_term_in_either_order_and_zero_in_a_fold_without_it(folder):
    columns = [Column("a", "category", YES_NO), Column("b", "category", ("p", "q", "r"))]
    table = np.array([[3.0, 0, -3], [-3, 0, 3]])
    folds = [model_of(columns, t) for t in ({(0, 1): table}, {(1, 0): table.T}, {(0,): [1, -1]})]
    (pair,) = effects_of(folder, "regression", "ebm_ga2m", folds).pairs
    assert [scale.column.name for scale in pair.scales] == ["a", "b"]
    assert_allclose(*pair.maps.values(), table * 2 / 3, atol=1e-6)
    assert {style.label: folds for style, folds in pair.folds.items()} == {"EBM-GA2M": (2, 3)}


def test_a_main_effect_hidden_in_a_pair_is_shown_as_a_main_effect(folder):
    columns = [Column("a", "category", YES_NO), Column("b", "category", YES_NO)]
    model = model_of(columns, {(0, 1): [[-1, -1], [1, 1]]})
    effects = effects_of(folder, "regression", "ebm_ga2m", [model])
    ((mean, _),) = effects.shapes[0].curves.values()
    assert_allclose(mean[:, 0], [-1, 1], atol=1e-6)
    assert effects.pairs[0].importance == pytest.approx(0, abs=1e-6)


def test_class_scores_are_matched_by_label_and_lose_what_softmax_ignores(folder):
    columns = [Column("c", "category", YES_NO)]
    folds = [
        model_of(columns, {(0,): [[6, 4, 5], [-6, -4, -5]]}, ("a", "b", "c")),
        model_of(columns, {(0,): [-2, 2]}, ("a", "b")),  # This fold never met class c.
    ]
    effects = effects_of(folder, "multiclass", "ebm", folds)
    ((mean, sd),) = effects.shapes[0].curves.values()
    assert effects.shapes[0].units[2] == "Score of class c"
    assert_allclose(mean, [[1, -1, 0], [-1, 1, 0]], atol=1e-9)
    assert_allclose(sd, 0, atol=1e-9)


def test_a_model_with_a_failed_fold_is_in_no_figure(folder, mixed_columns):
    folder.plan({"data": "binary"}).fill(mixed_columns).fail("data", "ebm", 1, "Killed.")
    assert gathered(folder).models == ["linear", "fast", "ebm_ga2m"]


def simulated(n_classes, decimals):
    rng = np.random.default_rng(0)
    predicted = rng.dirichlet([1] * n_classes, 2000)
    y = (rng.random((2000, 1)) > predicted.cumsum(axis=1)).sum(axis=1)
    return Predictions(np.arange(2000), y, predicted.round(decimals))


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_the_area_under_the_roc_curve_is_the_auc_even_with_ties(n_classes, decimals):
    fold = simulated(n_classes, decimals)
    labels = range(n_classes) if n_classes > 2 else [1]
    expected = np.mean([roc_auc_score(fold.y == k, fold.predicted[:, k]) for k in labels])
    false, true = roc([curves_of(fold)])
    assert np.trapezoid(true, false) == pytest.approx(expected, abs=1e-3)


def test_calibration_matches_scikit_learn():
    fold = simulated(2, 9)
    observed, stated = calibration_curve(
        fold.y, fold.predicted[:, 1], n_bins=10, strategy="quantile"
    )
    assert_allclose(binned_means([curves_of(fold)]), [stated, observed], atol=1e-4)


def test_residuals_are_observed_less_predicted():
    predicted = np.linspace(0, 1, 400)
    fold = Predictions(np.arange(400), 3 * predicted, predicted)
    x, residuals = binned_means([curves_of(fold)])
    assert_allclose(residuals, 2 * x, atol=1e-4)
    sizes, shares = error_shares([curves_of(fold)])
    assert_allclose(sizes, 2 * shares, atol=1e-4)


@settings(derandomize=True, max_examples=40)
@given(st.lists(st.integers(0, 12), min_size=1, max_size=200))
def test_no_bin_of_a_fold_stands_for_only_a_few_rows(levels):
    predicted = np.array(levels, dtype=float)
    curves = curves_of(Predictions(np.arange(len(levels)), predicted + 1, predicted))
    assert all(rows >= 10 for rows in curves["rows"])
    assert sum(curves["rows"]) == (len(levels) if len(levels) >= 10 else 0)
