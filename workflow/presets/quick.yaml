label: Quick run
reduced: true
notes:
  - Small networks, short schedules, few EBM bags, binned XGBoost and a short spline search. These
    are not the paper's settings.
datasets: [wine, adult, compas]
models: [node_gam, grid_gam, nam, ebm, spline, xgb_gam, linear, node_ga2m, grid_ga2m,
         ebm_ga2m, node, xgb, rf, bayes_trees, model_average]
folds: 2
second_fit: false
