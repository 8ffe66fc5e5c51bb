label: NAM
group: GAM
order: 30
estimator: gambench.estimators.nam.NAM
validation: stops
gpu: true
presets:
  smoke:
    settings: {hidden_sizes: [16], n_members: 2, batch_size: 128, max_steps: 100}
  federated:
    settings: {hidden_sizes: [32, 32], batch_size: 512, max_steps: 1000}
  quick:
    settings: {hidden_sizes: [32, 32], n_members: 2, batch_size: 256, max_steps: 2000}
