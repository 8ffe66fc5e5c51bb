label: Standard run
notes:
  - One set of settings for each model, not tuned to the data set.
datasets: [wine, bikeshare, california_housing, adult, churn, support2, compas]
models: [node_gam, grid_gam, nam, ebm, spline, xgb_gam, linear, node_ga2m, grid_ga2m,
         ebm_ga2m, node, xgb, rf, bayes_trees, model_average]
# A second fit of these would make the run half as long again.
fit_once: [ebm, ebm_ga2m, spline]
