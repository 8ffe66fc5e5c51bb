label: NAM
group: GAM
order: 30
estimator: gambench.estimators.nam.NAM
version: 2
validation: stops
gpu: true
presets:
  smoke:
    settings: {hidden_sizes: [16], n_members: 2, batch_size: 128, max_steps: 100}
  federated:
    settings: {hidden_sizes: [32, 32], batch_size: 512, max_steps: 1000}
  quick:
    settings: {hidden_sizes: [32, 32], n_members: 2, batch_size: 256, max_steps: 2000}
  explanations:
    settings: {n_members: 2, batch_size: 512, max_steps: 2500}
  multitask:
    settings: {n_members: 2, learning_rate: 0.02082, output_penalty: 0.2078, weight_decay: 0,
               dropout: 0.1, feature_dropout: 0.05, max_steps: 1500, patience_steps: 600}
  paper:
    minutes: 720
    settings: {n_members: 20, batch_size: 1024}
    # Tables A.1 and A.2 of arXiv 2004.13912v2. max_steps is its 1,000 epochs.
    datasets:
      compas: {hidden_sizes: [64, 64, 32], unit: relu, learning_rate: 0.02082,
        output_penalty: 0.2078, weight_decay: 0, dropout: 0.1, feature_dropout: 0.05,
        max_steps: 4000}
      mimic2: {hidden_sizes: [1024], unit: exu, learning_rate: 0.005, output_penalty: 0.3,
        weight_decay: 9.6e-5, dropout: 0.2, feature_dropout: 0, max_steps: 15000}
      credit: {hidden_sizes: [1024], unit: exu, learning_rate: 0.0157, output_penalty: 0,
        weight_decay: 4.95e-6, dropout: 0.8, feature_dropout: 0, max_steps: 178000}
      fico: {hidden_sizes: [64, 64, 32], unit: relu, learning_rate: 0.0161, output_penalty: 0.0205,
        weight_decay: 1.07e-5, dropout: 0, feature_dropout: 0, max_steps: 7000}
      california_housing: {hidden_sizes: [64, 64, 32], unit: relu, learning_rate: 0.00674,
        output_penalty: 0.001, weight_decay: 1e-6, dropout: 0, feature_dropout: 0, max_steps: 13000}
