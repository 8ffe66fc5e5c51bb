"""A run's table of scores, and its text in each format."""

from gambench.render.csv import csv_text
from gambench.render.files import TABLE_WRITERS
from gambench.report.comparison import Comparison
from gambench.report.sections.scores import ranked_table

FORMATS = {"csv": lambda table: csv_text(table.values), **TABLE_WRITERS}


def score_table(results, name="scores"):
    return ranked_table(Comparison(results), name)


def entries(table):
    """By model: those of each data set, then the average rank."""
    return dict(zip(table.values["model"], (row[2:] for row in table.entries), strict=True))
