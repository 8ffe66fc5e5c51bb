label: Spline
group: GAM
order: 50
estimator: gambench.estimators.baselines.spline.Spline
# pyGAM holds several dense copies of a design with 50 splines a feature.
bytes_per_value: 2000
presets:
  smoke:
    settings: {n_splines: 6, n_penalties: 2}
    bytes_per_value: 250
  quick: &reduced
    settings: {n_splines: 20, n_penalties: 3}
    bytes_per_value: 800
  compare: *reduced
