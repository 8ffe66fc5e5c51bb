"""Bayesian averaging: over decision trees, and over any fitted models."""
