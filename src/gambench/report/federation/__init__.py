"""The federated experiment's part of the report."""
