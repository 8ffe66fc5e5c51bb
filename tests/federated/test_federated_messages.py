"""No message carries rows, and sites that differ still arrive at one encoding."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from gambench.errors import InputError
from gambench.federated.coordinator import federate, in_process
from gambench.federated.messages import Declared, FederatedSettings
from gambench.federated.site import Site, SiteRows
from gambench.federated.summary import landmarks


def patients(n_rows, seed):
    X, score, y = cohort(n_rows, seed)
    X.loc[0, ["dose", "ward"]] = 987654.321, "secret ward"
    X["name"] = [f"secret {seed} {row}" for row in range(n_rows)]
    X["patient_id"] = 7_000_001 + 13 * np.arange(n_rows) + seed
    X["street"] = [f"secret street {row // 5}" for row in range(n_rows)]
    X["born"] = pd.to_datetime(np.random.default_rng(seed).integers(0, 10**9, n_rows), unit="s")
    return SiteRows(X, y, np.random.default_rng(seed).uniform(1, 2, n_rows)), score


def converse(tables, declared=None, regression=False, **changes):
    """The result, and everything that the sites sent."""
    deliver = in_process({name: Site(table, regression) for name, table in tables.items()})
    sent = []

    def exchange(verb, requests):
        replies = deliver(verb, requests)
        sent.extend(replies.values())
        return replies

    plan = FederatedSettings(n_rounds=2, local_steps=3, hidden_sizes=(4,), **changes)
    return federate(exchange, list(tables), plan, declared or Declared()), sent


def leaves(value):
    if isinstance(value, dict):
        return [leaf for item in value.items() for leaf in leaves(item)]
    if isinstance(value, list | tuple | np.ndarray):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def as_text(sent):
    return json.dumps(sent, default=np.ndarray.tolist)


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("method", ["fedavg", "scaffold", "shapes"])
def test_no_message_holds_a_value_of_one_row(method, regression):
    tables = {}
    for seed in range(2):
        table, score = patients(400, seed)
        tables[str(seed)] = replace(table, y=score) if regression else table
    result, sent = converse(tables, regression=regression, method=method)

    assert "secret" not in as_text(sent)
    numbers = np.array([leaf for leaf in leaves(sent) if isinstance(leaf, int | float | np.number)])
    for table in tables.values():
        born = table.X["born"].to_numpy("M8[s]").astype(float)
        own = [*table.X[["age", "dose", "patient_id"]].to_numpy().T, born, table.weight]
        assert not np.isin(np.concatenate(own + [table.y] * regression), numbers).any()
    assert not np.isclose(numbers, 987654.321, rtol=0.5).any()
    assert set(result.model.schema.ignored) == {"name", "patient_id", "street"}


@pytest.mark.parametrize("method", ["fedavg", "scaffold", "shapes"])
def test_messages_do_not_grow_with_the_rows(method):
    sizes = []
    for n_rows in (2000, 20_000):
        X, _, y = cohort(n_rows)
        declared = Declared({"age": (20, 80), "dose": (-2, 2)})
        sizes.append(
            len(leaves(converse({"a": SiteRows(X, y, y + 1.0)}, declared, method=method)[1]))
        )
    assert sizes[0] == sizes[1]


def test_the_encoding_is_told_nothing_of_which_values_share_a_row():
    table, _ = patients(300, 0)
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.permutation(table.X[name].to_numpy()) for name in table.X})
    real, shuffled = (converse({"a": own})[1][:2] for own in (table, replace(table, X=X)))
    assert as_text(real) == as_text(shuffled)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=80), st.integers(3, 9))
def test_each_landmark_stands_for_enough_rows_and_lies_among_them(values, min_count):
    marks, ordered = landmarks(np.array(values), min_count), sorted(values)
    assert sum(size for _, size in marks) == (len(values) if len(values) >= min_count else 0)
    for mark, size in marks:
        run, ordered = ordered[:size], ordered[size:]
        assert size >= min_count and run[0] <= mark <= run[-1]


def test_one_patients_many_visits_do_not_make_a_value_common():
    X, _, y = cohort(100)
    X.loc[:9, ["age", "ward"]] = 97.1234, "secret"
    groups = np.maximum(np.arange(100), 9)
    assert "secret" in as_text(converse({"a": SiteRows(X, y, np.ones(100))})[1])
    text = as_text(converse({"a": SiteRows(X, y, np.ones(100), groups)})[1])
    assert "secret" not in text and "97.1234" not in text


def test_declared_columns_are_not_described():
    table, _ = patients(300, 0)
    declared = Declared({"age": (0, 120)}, {"ward": ["c", "b", "a", "secret ward"]})
    result, sent = converse({"a": table}, declared)
    assert sent[0]["columns"]["age"] == {"kind": "number"}
    assert sent[0]["columns"]["ward"] == {"kind": "category"}
    assert result.model.schema.columns[2].categories == ("c", "b", "a", "secret ward")
    assert set(result.model.terms[0].axes[0].edges.round(9)) <= set(range(0, 120, 2))


def two_sites(**second):
    X, _, y = cohort(200)
    table = SiteRows(X, y, np.ones(200))
    other = table.take(np.arange(100, 200))
    changes = {key: change(getattr(other, key)) for key, change in second.items()}
    return {"north": table.take(np.arange(100)), "south": replace(other, **changes)}


def test_a_sites_column_order_changes_nothing():
    X = cohort(50)[0]
    same, turned = (converse(s)[0] for s in (two_sites(), two_sites(X=lambda X: X.iloc[:, ::-1])))
    assert_array_equal(same.model.decision_function(X), turned.model.decision_function(X))


def test_sites_may_differ_in_ranges_categories_and_empty_columns():
    sites = two_sites(X=lambda X: X.assign(age=X["age"] + 100, ward="d", dose=None))
    result = converse(sites)[0]
    age, dose, ward = result.model.terms
    assert age.axes[0].edges.min() < 30 and age.axes[0].edges.max() > 170
    assert dose.counts[-1] == 100
    assert result.model.schema.columns[2].categories == ("a", "b", "c", "d")
    assert result.site_models["south"].terms[2].counts.tolist() == [0, 0, 0, 100, 0]
    assert ward.counts.sum() == 200


def test_a_flag_that_is_rare_at_every_site_still_gets_its_bin():
    sites = two_sites()
    for table in sites.values():
        table.X["flag"] = (np.arange(100) < 2).astype(float)
    sites["west"] = sites["north"]
    assert converse(sites)[0].model.table("flag")["count"].tolist()[:2] == [294, 6]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": lambda X: X.rename(columns={"age": "Age"})}, "'south' has no column 'age'.*'Age'"),
        ({"X": lambda X: X.assign(age="old")}, "a number at site 'north' and a category at"),
        ({"y": lambda y: np.array(["no", "yes"])[y]}, "spell their classes differently"),
    ],
)
def test_sites_that_disagree_are_named(change, message):
    with pytest.raises(InputError, match=message):
        converse(two_sites(**change))
