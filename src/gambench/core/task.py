"""A data set's kind of target, as cards and records name it. Models ask their loss instead."""

from typing import Literal

Task = Literal["regression", "binary", "multiclass"]
