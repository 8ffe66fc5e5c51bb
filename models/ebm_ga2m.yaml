label: EBM-GA2M
group: GA2M
order: 130
estimator: gambench.estimators.baselines.ebm.EBM
presets:
  smoke:
    settings: {interactions: 2, outer_bags: 1, max_rounds: 50, smoothing_rounds: 10,
               learning_rate: 0.1}
  quick: &reduced
    settings: {interactions: 10, outer_bags: 3, learning_rate: 0.05, smoothing_rounds: 50,
               early_stopping_rounds: 30}
  compare: *reduced
