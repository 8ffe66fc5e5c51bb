"""The built-in cards against figures that the data's publishers and the paper's authors give.

Wine, Adult and COMPAS come through the package index. The others are checked where they are in the
cache or in the folder that GAMBENCH_TEST_DATA names; no test opens a public URL.
"""

import os
from pathlib import Path

import pandas as pd
import pytest

from gambench.core.cards import load_cards
from gambench.data.download import fetch
from gambench.data.preparing import prepare
from gambench.data.splits import make_fold
from gambench.errors import InputError


def raw_file(name):
    source = load_cards().datasets[name].sources[0].model_copy(update={"urls": ()})
    try:
        return fetch(name, source, [Path(os.environ.get("GAMBENCH_TEST_DATA", "data"))])
    except InputError:
        if source.wheel:
            raise
        pytest.skip(f"{source.file} is not in GAMBENCH_TEST_DATA")


def load(name):
    return prepare(load_cards().datasets[name], raw_file(name))


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("wine", [(5.878510, 0.894680), (5.888974, 0.882115), (5.881317, 0.881407)]),
        (
            "bikeshare",
            [(188.604324, 181.137192), (189.458603, 181.079010), (189.179382, 181.188614)],
        ),
    ],
)
def test_training_folds_have_the_mean_and_spread_that_the_authors_print(name, printed):
    dataset = load(name)
    for index, figures in enumerate(printed):
        y = dataset.y.to_numpy()[make_fold(dataset, index).whole_train]
        # The authors computed in single precision.
        assert (y.mean(), y.std()) == pytest.approx(figures, rel=1e-6)


@pytest.mark.parametrize(
    ("name", "shape", "positives"),
    [
        ("wine", (4898, 11), None),
        ("bikeshare", (17379, 12), None),
        ("california_housing", (20640, 8), None),
        ("adult", (32561, 14), 7841),
        ("churn", (7043, 19), 1869),
        ("support2", (9105, 29), 2360),
        ("compas", (6172, 6), 2809),
    ],
)
def test_tables_have_their_known_size_and_no_missing_number(name, shape, positives):
    dataset = load(name)
    size = load_cards().datasets[name].size
    assert dataset.X.shape == shape == (size.rows, size.features)
    assert dataset.X.select_dtypes("number").notna().all(axis=None)
    if positives:
        assert (dataset.y == dataset.y.max()).sum() == positives


@pytest.mark.parametrize(
    ("name", "shape", "positives", "missing"),
    [
        ("framingham", (4240, 15), 644, 645),
        ("heart", (303, 13), 139, 6),
        ("pima", (768, 8), 268, 652),
    ],
)
def test_clinical_tables_keep_their_missing_values(name, shape, positives, missing):
    dataset = load(name)
    assert dataset.X.shape == shape
    assert (dataset.y.sum(), dataset.X.isna().to_numpy().sum()) == (positives, missing)


def test_no_name_or_birth_date_reaches_the_prepared_compas_file(tmp_path):
    load("compas").save(tmp_path / "compas.arrow")
    prepared = pd.read_feather(tmp_path / "compas.arrow")
    texts = set(prepared.select_dtypes(exclude="number").to_numpy().ravel())
    people = pd.read_csv(raw_file("compas"), usecols=["name", "first", "last", "dob"])
    # Only counts are compared, so that a failure prints no name either.
    n_texts, n_personal = len(texts), len(texts & set(people.to_numpy().ravel()))
    assert (n_texts, n_personal) == (10, 0)
    assert prepared["length_of_stay"].agg(["min", "max"]).tolist() == [0, 800]
