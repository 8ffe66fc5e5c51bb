"""Tables, figures and a web page from the records of a run. Nothing here trains a model."""

from gambench.report.write import Summary, terminal_summary, write_report

__all__ = ["Summary", "terminal_summary", "write_report"]
