import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from gambench.core.schema import Schema
from gambench.errors import InputError


@pytest.mark.parametrize(
    "values",
    [
        np.array(["9999-12-31", "1970-01-02", "NaT"], dtype="M8[s]"),
        [datetime.date(9999, 12, 31), datetime.date(1970, 1, 2), None],
        ["9999-12-31", "1970-01-02T09:00+09:00", ""],
    ],
)
def test_dates_of_any_type_or_year_are_seconds_in_utc(values):
    X = pd.DataFrame({"end": values})
    last_day = datetime.datetime(9999, 12, 31, tzinfo=datetime.UTC).timestamp()
    assert_array_equal(Schema.infer(X).encode(X)[:, 0], [last_day, 86_400, np.nan])


@pytest.mark.parametrize("values", [[1, 0], [1.0, 0.0], ["TRUE", "false"]])
def test_booleans_are_known_in_other_spellings(values):
    X = pd.DataFrame({"smoker": [True, False]})
    schema = Schema.infer(X)
    assert_array_equal(schema.encode(pd.DataFrame({"smoker": values})), schema.encode(X))


@pytest.mark.parametrize(
    ("values", "culprit"),
    [
        ([f"{i},5" for i in range(30)], "'0,5'"),
        ([f"{i}.5" for i in range(30)] + ["oops"], "'oops'"),
    ],
)
def test_a_spoilt_measurement_becomes_categories_only_when_asked(values, culprit):
    X = pd.DataFrame({"dose": values * 5})
    with pytest.raises(InputError, match=f"'dose' should hold numbers.*{culprit}"):
        Schema.infer(X)
    assert Schema.infer(X, ["dose"]).columns[0].kind == "category"
