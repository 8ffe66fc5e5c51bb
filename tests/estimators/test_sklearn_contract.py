import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from small_models import SETTINGS, small, visits

EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": "a repeated row may be held out in part",
}
BRIEF = {"grid": {"max_steps": 10}}


@parametrize_with_checks(
    [
        small(name, task, **BRIEF.get(name, {"max_steps": 30}))
        for name in SETTINGS
        for task in ("regression", "binary")
    ],
    expected_failed_checks=lambda _: EXCEPTIONS,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", SETTINGS)
def test_a_search_over_a_pipeline_prefers_more_steps(name):
    pipeline = make_pipeline(FunctionTransformer(), small(name))
    key = f"{pipeline.steps[-1][0]}__max_steps"
    assert GridSearchCV(pipeline, {key: [1, 50]}, cv=2).fit(*visits(300)).best_params_ == {key: 50}
