label: Federated NAM
group: GAM
order: 35
estimator: gambench.federated.estimator.FederatedNAM
version: 2
note: Trained by FedAvg on three simulated sites, to which rows are dealt at random.
validation: stops
settings: {n_sites: 3}
presets:
  smoke:
    settings: {hidden_sizes: [8], n_rounds: 3, local_steps: 3}
  federated:
    # These tables are small, so 100 steps suffice. Every round runs, for the convergence figure.
    settings: {n_rounds: 20, local_steps: 5, patience_rounds: 20}
