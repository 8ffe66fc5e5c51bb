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
  explanations:
    settings: {interactions: 10, outer_bags: 4}
  paper:
    threads: 16
    minutes: 1440
    # The authors' settings. Smoothing and greedy rounds came later, and are switched off.
    settings: {interactions: 64, outer_bags: 100, inner_bags: 100, max_rounds: 20000, max_bins: 256,
               min_samples_leaf: 2, validation_size: 0.2, learning_rate: 0.01, max_leaves: 3,
               early_stopping_rounds: 50, greedy_ratio: 0, smoothing_rounds: 0,
               interaction_smoothing_rounds: 0}
    datasets:
      bikeshare: &regression {learning_rate: 0.1}
      wine: *regression
      california_housing: *regression
      # The authors used fewer bags on the large data sets; how many was not found.
      click: &large {outer_bags: 8, inner_bags: 0}
      epsilon: *large
      higgs: *large
      microsoft: &large_regression {outer_bags: 8, inner_bags: 0, learning_rate: 0.1}
      yahoo: *large_regression
      year: *large_regression
