label: Random forest
group: full
order: 230
estimator: gambench.estimators.baselines.forest.Forest
# Trees that are grown in full.
bytes_per_value: 150
presets:
  smoke:
    settings: {n_estimators: 10}
