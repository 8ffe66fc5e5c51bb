"""Plots of tables: `figures` are a model's own, and reports share `draw` and `scale`."""
