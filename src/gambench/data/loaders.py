"""Loaders, which cards name: each turns a raw file into a frame that still holds the target."""

from pathlib import Path
from typing import Any

import pandas as pd


def csv(path: Path, **options: Any) -> pd.DataFrame:
    """A file whose layout the card spells out as arguments of `pandas.read_csv`."""
    return pd.read_csv(path, **options)


def churn(path: Path) -> pd.DataFrame:
    """The total charge is blank for customers who have not been billed yet."""
    return pd.read_csv(path, na_values={"TotalCharges": " "}).fillna({"TotalCharges": 0.0})


def support2(path: Path) -> pd.DataFrame:
    """Missing numbers become 0, as in the NODE-GAM paper's code."""
    frame = pd.read_csv(path, index_col=0)
    return frame.fillna(dict.fromkeys(frame.select_dtypes("number").columns, 0))


def compas(path: Path) -> pd.DataFrame:
    """ProPublica's subset. The file names people, so only the columns in use are parsed."""
    kept = ["age", "priors_count", "race", "sex", "c_charge_degree", "two_year_recid"]
    stay = ["c_jail_in", "c_jail_out"]
    frame = pd.read_csv(path, usecols=[*kept, *stay, "days_b_screening_arrest"], parse_dates=stay)
    frame = frame[frame["days_b_screening_arrest"].between(-30, 30)]
    days = (frame["c_jail_out"].dt.normalize() - frame["c_jail_in"].dt.normalize()).dt.days
    frame = frame[kept]
    frame.insert(2, "length_of_stay", days)
    return frame


def heart(path: Path) -> pd.DataFrame:
    """The last column grades the disease from 0 to 4; any grade above 0 is a case."""
    names = ["age", "sex", "cp", "trestbps", "chol", "fbs", "restecg", "thalach", "exang"]
    names += ["oldpeak", "slope", "ca", "thal", "disease"]
    frame = pd.read_csv(path, names=names, na_values="?")
    return frame.assign(disease=frame["disease"].clip(upper=1))


def california_housing(path: Path) -> pd.DataFrame:
    """The per-household columns, names and units of scikit-learn's version."""
    names = ["longitude", "latitude", "age", "rooms", "bedrooms", "people", "homes", "income"]
    raw = pd.read_csv(path, names=[*names, "value"])
    return pd.DataFrame(
        {
            "MedInc": raw["income"],
            "HouseAge": raw["age"],
            "AveRooms": raw["rooms"] / raw["homes"],
            "AveBedrms": raw["bedrooms"] / raw["homes"],
            "Population": raw["people"],
            "AveOccup": raw["people"] / raw["homes"],
            "Latitude": raw["latitude"],
            "Longitude": raw["longitude"],
            "MedHouseVal": raw["value"] / 100_000,
        }
    )
