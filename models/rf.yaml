label: Random forest
group: full
order: 230
estimator: gambench.estimators.baselines.forest.Forest
presets:
  smoke:
    settings: {n_estimators: 10}
