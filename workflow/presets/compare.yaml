# For `gambench compare`, which adds the user's table.
label: Comparison
reduced: true
notes:
  - No model is tuned to the table. EBM has fewer bags and a higher rate than by default, and
    XGBoost bins its inputs.
datasets: []
models: [node_gam_fast, ebm, xgb_gam, linear, node_ga2m_fast, ebm_ga2m, xgb, rf]
folds: 3
second_fit: false
