"""scikit-learn estimators: our models, and thin adapters for the baselines."""
