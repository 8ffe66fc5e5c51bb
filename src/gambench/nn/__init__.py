"""Networks and their training loop, on tensors. `solvers` fits them to a table."""
