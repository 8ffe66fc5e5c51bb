label: Averaging experiment
notes: ["CART is tuned on each fold's training rows. The other models have their default settings."]
datasets: [adult, churn, support2, compas]
models: [linear, grid_ga2m, rf, cart, bayes_trees, model_average]
