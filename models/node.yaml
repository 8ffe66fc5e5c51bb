label: NODE
group: full
order: 210
estimator: gambench.estimators.node.NODE
validation: stops
gpu: true
presets:
  smoke:
    settings: {n_layers: 2, n_trees: 8, depth: 2, batch_size: 128, max_steps: 100}
  quick:
    settings: {n_layers: 2, n_trees: 50, depth: 4, batch_size: 512, max_steps: 1500}
