"""Networks and their training, on tensors only."""
