label: XGBoost stumps
group: GAM
order: 60
estimator: gambench.estimators.baselines.xgb.XGBStumps
version: 2
validation: stops
gpu: true
monotone: true
# The paper used a rate of 1 for regression, which is unfairly coarse.
settings: {learning_rate: 0.1}
presets:
  smoke:
    settings: {n_estimators: 50}
  quick: &reduced
    settings: {tree_method: hist, learning_rate: 0.3}
  compare: *reduced
  paper:
    settings: {learning_rate: null}
