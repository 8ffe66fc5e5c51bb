"""The grid GAM: soft steps evaluated on each term's bins, not on rows. Start at `solver`.

Tensors of scores are `(n_bags, n_outputs, n_rows)`; of leaves and tables, the same with another
last axis. Each bag has its own priors, modes and pairs, so the rows that it leaves out can
judge it.
"""
