from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from random_models import probing_rows, random_model

from gambench.additive import AdditiveModel
from gambench.errors import InputError


@pytest.fixture(autouse=True)
def off_screen():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def tick_texts(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_awkward_names_are_drawn_and_dates_and_missing_are_labelled(task):
    model = random_model(task)
    figure = model.plot(["day", model.term_names[2], (model.term_names[2], "day")])
    figure.canvas.draw()
    day, ward, pair = figure.axes
    assert tick_texts(day.xaxis)[0].startswith("202")
    assert tick_texts(day.xaxis)[-1] == "missing"
    assert "$a^$" in tick_texts(ward.xaxis)
    assert pair.images[0].norm.vmin == -pair.images[0].norm.vmax


def test_a_shape_shows_the_scores_with_two_standard_errors():
    model = AdditiveModel.load(Path(__file__).with_name("format_1.json"))
    *_, line, missing = model.plot("age").axes[0].lines
    assert set(line.get_ydata()) == {-0.5, 0.25, 1.0}
    assert_allclose(missing.get_ydata()[:3], [1.4, 2.0, 2.6])


def test_a_figure_says_when_it_leaves_terms_out():
    model = random_model()
    assert "2 most important of 21" in model.plot(most=2).get_suptitle()
    bars = model.plot_importances(most=5).axes[0].patches
    assert_allclose([bar.get_width() for bar in bars], model.importances()[:5])
    with pytest.raises(InputError, match="label must be one of"):
        random_model("multiclass").plot(label="d")


@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_a_waterfall_runs_from_the_intercept_to_the_score(task):
    model = random_model(task)
    X = probing_rows(model)
    figure = model.plot_waterfall(X, 7, most=6)
    figure.canvas.draw()
    bars = figure.axes[0].patches
    scores = np.atleast_1d(model.decision_function(X)[7])
    starts = np.array([bar.get_x() for bar in bars])
    ends = starts + [bar.get_width() for bar in bars]
    assert_allclose(starts, [np.atleast_1d(model.intercept)[scores.argmax()], *ends[:-1]])
    assert ends[-1] == pytest.approx(scores.max())
    assert tick_texts(figure.axes[0].yaxis)[-2] == "15 other terms"
