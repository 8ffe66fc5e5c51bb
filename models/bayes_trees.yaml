label: Bayesian trees
group: full
order: 250
estimator: gambench.averaging.trees.BayesianTrees
version: 2
presets:
  smoke:
    settings: {n_runs: 2}
  quick:
    settings: {n_runs: 6, n_trees: 4}
