"""An additive model as plain tables. Loading one and predicting need only NumPy and pandas."""

from gambench.additive.model import AdditiveModel
from gambench.additive.term import Axis, Term

__all__ = ["AdditiveModel", "Axis", "Term"]
