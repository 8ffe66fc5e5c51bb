label: EBM
group: GAM
order: 40
estimator: gambench.estimators.baselines.ebm.EBM
monotone: true
settings: {interactions: 0}
presets:
  smoke:
    settings: {outer_bags: 1, max_rounds: 50, smoothing_rounds: 10, learning_rate: 0.1}
  quick: &reduced
    settings: {outer_bags: 3, learning_rate: 0.05, smoothing_rounds: 50, early_stopping_rounds: 30}
  compare: *reduced
