"""What every other package builds on: the one reading of a table, losses, cards and files."""
