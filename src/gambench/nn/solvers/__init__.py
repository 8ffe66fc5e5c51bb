"""Fitting the networks to a table: inputs, training, and what predicts afterwards."""
