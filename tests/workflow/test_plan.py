"""Cards, presets and the configuration are checked, and each change reaches only its own cells."""

import subprocess
import sys

import pytest
import yaml

from gambench.benchmark.fitting import build
from gambench.benchmark.plan import make_plan
from gambench.benchmark.schedule import list_jobs
from gambench.core.cards import HOME
from gambench.errors import InputError

TREE = {"group": "full", "estimator": "sklearn.tree.DecisionTree"}


@pytest.fixture
def plan_with(tmp_path):
    def make(name, card, **config):
        text = card if isinstance(card, str) else yaml.safe_dump(card)
        (tmp_path / f"{name}.yaml").write_text(text)
        return make_plan({"cards": [tmp_path], **config})

    return make


def edited(path, **changes):
    return yaml.safe_load((HOME / path).read_text()) | changes


def changed(plan):
    before = {(cell.dataset, cell.model): cell.key for cell in list_jobs(make_plan({})).values()}
    jobs = list_jobs(plan).values()
    return {(job.dataset, job.model) for job in jobs if before[job.dataset, job.model] != job.key}


@pytest.mark.parametrize("preset", ["smoke", "quick", "standard"])
def test_every_cell_of_a_preset_can_be_built(preset):
    plan = make_plan({"preset": preset, "folds": 1})
    for cell in list_jobs(plan).values():
        assert build(cell).get_params().items() >= cell.settings.items()
    assert len(plan.models.keys() - {"federated_nam", "cart", "mlp"}) == 15


def test_quick_is_labelled_reduced_and_needs_only_a_package_index():
    plan = make_plan({})
    assert plan.preset.reduced
    assert all(card.sources[0].wheel for card in plan.datasets.values())


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"devise": "cpu"}, "Unknown key 'devise'. Did you mean 'device'"),
        ({"device": "tpu"}, "device: Input should be"),
        ({"preset": "quik"}, "Did you mean 'quick'"),
        ({"models": "emb"}, "no model named 'emb'"),
        ({"datasets": ["../wine"]}, "datasets"),
        ({"folds": 0}, "folds"),
        ({"published": "absent.csv"}, "no file absent.csv"),
        ({"cards": "no/such/folder"}, "no card"),
        ({"preset": "compare"}, "has no data set"),
    ],
)
def test_a_bad_configuration_is_named(config, message):
    with pytest.raises(InputError, match=message):
        make_plan(config)


@pytest.mark.parametrize(
    ("card", "message"),
    [
        (TREE | {"setings": {}}, "Did you mean 'settings'"),
        (TREE | {"presets": {"quik": {}}}, "Did you mean 'quick'"),
        (TREE | {"presets": {"quick": {"datasets": {"wines": {}}}}}, "Did you mean 'wine'"),
        (TREE | {"presets": {"quick": {"max_depth": 2}}}, "presets.quick.max_depth"),
        ({"target": "y", "task": "binary"}, "give a source"),
        (TREE | {"search": {"a, b": [[1, 2], 3]}}, "a list of 2 values"),
        ({"label": "What"}, "needs 'estimator'"),
        ("estimator: [", "Cannot read"),
    ],
)
def test_a_bad_card_is_named(plan_with, card, message):
    with pytest.raises(InputError, match=message):
        plan_with("mine", card)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"settings": {"max_dept": 2}}, "Did you mean 'max_depth'"),
        ({"estimator": "sklearn.tree.Shrub"}, "ShrubRegressor, which cannot be imported"),
        ({"validation": "stops"}, "takes no X_val"),
    ],
)
def test_a_card_that_does_not_match_its_estimator_is_named(plan_with, changes, message):
    with pytest.raises(InputError, match=message):
        build(plan_with("mine", TREE | changes).job("wine", "mine", 0))


def test_a_number_with_an_exponent_is_a_number(plan_with):
    plan = plan_with("mine", yaml.safe_dump(TREE) + "settings: {ccp_alpha: 1e-5}")
    assert plan.job("wine", "mine", 0).settings == {"ccp_alpha": 0.00001}


def test_settings_go_from_card_to_preset_to_data_set(plan_with):
    quick = {"settings": {"b": 2, "c": 2}, "datasets": {"wine": {"c": 3}}}
    card = TREE | {"settings": {"a": 1, "b": 1, "c": 1}, "presets": {"quick": quick}}
    plan = plan_with("mine", card)
    assert plan.job("wine", "mine", 0).settings == {"a": 1, "b": 2, "c": 3}
    assert plan.job("adult", "mine", 0).settings == {"a": 1, "b": 2, "c": 2}


def test_a_setting_for_one_data_set_changes_only_that_cell(plan_with):
    card = edited("models/linear.yaml", presets={"quick": {"datasets": {"wine": {"l2": 3}}}})
    assert changed(plan_with("linear", card)) == {("wine", "linear")}


def test_a_dropped_column_changes_only_that_data_set(plan_with):
    plan = plan_with("adult", edited("datasets/adult.yaml", drop=["fnlwgt"]))
    assert changed(plan) == {("adult", model) for model in plan.models}


def test_labels_folders_and_fold_counts_retrain_nothing(plan_with):
    plan_with("linear", edited("models/linear.yaml", label="Line", order=1))
    card = edited("datasets/wine.yaml", label="Vinho")
    assert changed(plan_with("wine", card, data_dir="elsewhere", folds=5)) == set()


def test_planning_every_experiment_imports_no_numerical_library():
    code = """
import sys
from gambench.benchmark.launch import Launch
launch = Launch({"preset": "smoke"}, True, dict)
print(*{job.experiment for job in launch.jobs.values()}, *sys.modules)
"""
    words = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert words >= {"comparison", "search", "federation", "multitask", "self_supervision"}
    assert words.isdisjoint({"numpy", "pandas", "sklearn", "torch"})
