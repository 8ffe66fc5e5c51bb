"""Presets with several tables, and what the user's choices do to them."""

import pytest
import yaml

from gambench.benchmark.plan import make_plan
from gambench.benchmark.schedule import Schedule, list_jobs
from gambench.errors import InputError

TABLES = [
    {"name": "a", "label": "A", "datasets": ["wine", "adult"], "models": ["linear", "rf"]},
    {"name": "b", "label": "B", "datasets": ["adult", "compas"], "models": ["xgb", "linear"]},
]


@pytest.fixture
def plan_of(tmp_path):
    def make(preset=None, **config):
        (tmp_path / "presets").mkdir(exist_ok=True)
        content = {"label": "Mine"} | (preset or {"tables": TABLES})
        (tmp_path / "presets/mine.yaml").write_text(yaml.safe_dump(content))
        return make_plan({"preset": "mine", "cards": [tmp_path], "folds": 1, **config})

    return make


def run_of(plan):
    return Schedule(plan, list_jobs(plan)).run


def meetings(plan):
    """The models of each data set. The cells, the keys and the tables must all agree on them."""
    run = run_of(plan)
    pairs = sorted((cell.dataset, cell.model) for cell in list_jobs(plan).values())
    assert pairs == sorted((d.name, model) for d in run.datasets for model in d.keys)
    assert pairs == sorted({(d, m) for t in run.tables for d in t.datasets for m in t.models})
    assert {model.name for model in run.models} == {model for _, model in pairs}
    return {dataset.name: " ".join(dataset.keys) for dataset in run.datasets}


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, {"wine": "linear rf", "adult": "linear xgb rf", "compas": "linear xgb"}),
        ({"models": ["rf"]}, {"wine": "rf", "adult": "rf"}),
        ({"models": ["cart", "rf"]}, {"wine": "rf cart", "adult": "rf cart", "compas": "cart"}),
        ({"datasets": ["compas"]}, {"compas": "linear xgb"}),
        ({"datasets": ["churn"]}, {"churn": "linear rf"}),
        ({"models": ["xgb"], "datasets": ["wine", "compas"]}, {"wine": "xgb", "compas": "xgb"}),
    ],
)
def test_the_cells_are_those_of_the_tables_that_were_chosen(plan_of, config, expected):
    assert meetings(plan_of(**config)) == expected


def test_an_own_model_joins_every_table_and_an_own_data_set_the_first(plan_of, tmp_path):
    (tmp_path / "tree.yaml").write_text("{group: full, estimator: sklearn.tree.DecisionTree}")
    (tmp_path / "rf.yaml").write_text("{group: full, estimator: sklearn.tree.ExtraTree}")
    (tmp_path / "own.yaml").write_text("{task: binary, target: z, loader: my.table}")
    found = meetings(plan_of())
    assert (found["own"], found["compas"]) == ("linear rf tree", "linear xgb tree")


def test_models_fitted_once_keep_their_reduced_keys_and_leave_the_average(plan_of):
    preset = {"datasets": ["wine"], "models": ["ebm", "linear", "xgb", "model_average"]}
    plan = plan_of(preset | {"fit_once": ["ebm", "xgb"]})
    cells = {cell.model: cell for cell in list_jobs(plan).values()}
    assert cells["ebm"] == plan_of(preset | {"second_fit": False}).job("wine", "ebm", 0)
    assert cells["linear"].validation == "second_fit"
    assert list(cells["model_average"].settings["estimators"]) == ["linear", "xgb"]
    assert "skipped for EBM. The average" in run_of(plan).notes[-1]


def test_a_preset_may_take_the_settings_of_another(plan_of):
    plan = plan_of({"datasets": ["wine"], "models": ["nam"], "settings_from": "quick"})
    assert plan.job("wine", "nam", 0) == make_plan({}).job("wine", "nam", 0)


@pytest.mark.parametrize(
    ("preset", "message"),
    [
        ({"tables": TABLES, "models": ["rf"]}, "either datasets and models, or tables"),
        ({"datasets": ["wine"]}, "either datasets and models, or tables"),
        ({"tables": TABLES * 2}, "same name"),
        ({"tables": TABLES, "fit_once": ["splin"]}, "Did you mean 'spline'"),
        ({"tables": TABLES, "settings_from": "papr"}, "Did you mean 'paper'"),
    ],
)
def test_a_bad_preset_is_named(plan_of, preset, message):
    with pytest.raises(InputError, match=message):
        plan_of(preset)


def test_keys_are_those_of_the_first_release():
    plan = make_plan({})
    assert plan.job("wine", "linear", 0).key == "4d95b5d931f6add8"
    assert plan.job("adult", "xgb", 0).key == "0f78aabcff2c6733"
