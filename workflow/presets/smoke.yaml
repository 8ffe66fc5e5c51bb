label: Smoke test
reduced: true
notes: [These scores show only that everything runs.]
datasets: [synthetic_regression, synthetic_binary]
models: [node_gam, grid_gam, nam, ebm, spline, xgb_gam, linear, node_ga2m, grid_ga2m,
         ebm_ga2m, node, mlp, xgb, rf, cart, bayes_trees, model_average, federated_nam]
folds: 1
search: {mlp: 2}
federation: {sites: [3], columns: {synthetic_binary: slope}}
studies:
  self_supervision: {shares: {synthetic_binary: [0.1, 0.5]}, rates: [0.01]}
  multitask: {columns: {synthetic_binary: colour}, n_subnets: 2}
