"""A small model and three patients, for the examples in docstrings."""

import numpy as np
import pandas as pd

from gambench.additive import AdditiveModel, Axis, Term
from gambench.core.links import Logit
from gambench.core.schema import Column, Schema

patients = pd.DataFrame({"age": [35, 52, 70], "smoker": ["no", "yes", "yes"]})

_COLUMNS = Column("age", "number"), Column("smoker", "category", ("no", "yes"))
_SCHEMA = Schema(("age", "smoker"), _COLUMNS, {})
_AGE = Term(
    axes=(Axis(0, edges=np.array([40, 60])),),
    scores=np.array([[-1.0], [0.0], [1.0], [0.0]]),
    counts=np.array([30, 40, 30, 0]),
)
_SMOKER = Term(
    axes=(Axis(1, groups=np.array([0, 1])),),
    scores=np.array([[-0.25], [0.75], [0.0]]),
    counts=np.array([75, 25, 0]),
)

model = AdditiveModel(_SCHEMA, Logit(), np.array(["healthy", "ill"]), -1.0, [_AGE, _SMOKER])
