# For `gambench compare`, which adds the user's table.
label: Comparison
reduced: true
notes:
  - No model is tuned to the table. EBM has fewer bags and a higher rate than by default, and
    XGBoost bins its inputs.
datasets: []
models: [grid_gam, ebm, xgb_gam, linear, grid_ga2m, ebm_ga2m, xgb, rf]
folds: 3
second_fit: false
