"""Each module makes the sections of one topic from a `Comparison`."""
