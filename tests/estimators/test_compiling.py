import numpy as np
import pytest
from numpy.testing import assert_allclose
from small_models import small


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("grid", {"interactions": 0, "max_steps": 10}),
        ("nam", {"dropout": 0.2, "max_steps": 20}),
        (
            "paper",
            {
                "n_layers": 1,
                "output_dropout": 0.2,
                "l2_lambda": 0.1,
                "max_steps": 20,
                "anneal_steps": 0,
            },
        ),
    ],
)
def test_a_compiled_fit_equals_an_uncompiled_one(name, settings, caplog):
    X = np.random.default_rng(0).normal(size=(160, 2))
    plain, compiled = (
        small(name, compile=wanted, **settings).fit(X, np.sin(X).sum(axis=1))
        for wanted in (False, True)
    )
    assert "uncompiled" not in caplog.text
    assert_allclose(compiled.predict(X), plain.predict(X), atol=5e-3)
