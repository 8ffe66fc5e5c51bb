"""The benchmark: planning a run, running one cell of it, and the records that it leaves."""
