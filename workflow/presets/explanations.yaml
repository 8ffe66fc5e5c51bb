label: Explanations
reduced: true
notes:
  - The paper's algorithm, NAM and EBM-GA2M have small networks, short schedules or few bags. The
    other models have their default settings.
datasets: [known_shapes, known_log_odds, known_pairs]
models: [node_gam, grid_gam, nam, ebm, spline, xgb_gam, linear, node_ga2m, grid_ga2m,
         ebm_ga2m, truth]
folds: 2
second_fit: false
