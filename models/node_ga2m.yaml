label: NODE-GA2M
group: GA2M
order: 110
estimator: gambench.estimators.node_gam.NodeGAM
validation: stops
gpu: true
settings: {solver: paper, interactions: auto}
presets:
  smoke:
    settings: {n_layers: 2, n_trees: 8, depth: 2, batch_size: 128, max_steps: 100,
               warmup_steps: 10, anneal_steps: 40}
  quick:
    settings: {n_layers: 2, n_trees: 50, batch_size: 512, max_steps: 1500, warmup_steps: 50,
               anneal_steps: 600, decay_steps: 300}
