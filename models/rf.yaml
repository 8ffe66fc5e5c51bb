label: Random forest
group: full
order: 230
estimator: gambench.estimators.baselines.forest.Forest
# A hundred trees, with a leaf for every other row.
bytes_per_row: 5000
presets:
  smoke:
    settings: {n_estimators: 10}
