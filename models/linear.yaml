label: Linear
group: GAM
order: 70
estimator: gambench.estimators.baselines.linear.Linear
