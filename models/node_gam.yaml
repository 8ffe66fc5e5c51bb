label: NODE-GAM
group: GAM
order: 10
estimator: gambench.estimators.node_gam.NodeGAM
validation: stops
gpu: true
settings: {interactions: 0}
search:
  # The authors' space. They drew the number of layers and the total number of trees.
  n_layers, n_trees: [[2, 250], [2, 500], [2, 1000], [2, 2000], [3, 166], [3, 333], [3, 666],
                      [3, 1333], [4, 125], [4, 250], [4, 500], [4, 1000], [5, 100], [5, 200],
                      [5, 400], [5, 800]]
  depth: [2, 4, 6]
  extra_outputs: [0, 1, 2]
  output_dropout: [0, 0.1, 0.2]
  learning_rate: [0.01, 0.005]
  l2_lambda: [0, 1e-6, 1e-5]
  attention_dim: [8, 16, 32]
  head: [linear]
  head_dropout: [0, 0.15, 0.3]
  column_fraction: [0.5, 0.1, 1e-5]
presets:
  smoke:
    settings: {n_layers: 2, n_trees: 8, depth: 2, batch_size: 128, max_steps: 100,
               warmup_steps: 10, anneal_steps: 40}
  quick:
    settings: {n_layers: 2, n_trees: 50, batch_size: 512, max_steps: 1500, warmup_steps: 50,
               anneal_steps: 600, decay_steps: 300}
  explanations:
    settings: {n_layers: 2, n_trees: 50, batch_size: 512, max_steps: 3000, warmup_steps: 100,
               anneal_steps: 1000, decay_steps: 500}
  self_supervision:
    settings: {n_layers: 2, n_trees: 100, attention_dim: 8, head_dropout: 0, batch_size: 512,
               max_steps: 1500, anneal_steps: 800, decay_steps: 300, patience_steps: 400,
               compile: false}
  paper:
    minutes: 720
    settings: {max_steps: 1000000, patience_steps: 11000, anneal_steps: 4000, warmup_steps: 500,
      decay_steps: 5000}
    # The winners of the authors' search: resources/best_hparams in github.com/zzzace2000/nodegam
    # at c831e89, and quantile_noise from its first commit.
    datasets:
      adult: {n_layers: 3, n_trees: 666, depth: 4, extra_outputs: 1, attention_dim: 0,
        column_fraction: 0.5, output_dropout: 0.1, head: linear, head_dropout: 0, l2_lambda: 0,
        learning_rate: 0.01, batch_size: 2048, quantile_noise: 0.001}
      bikeshare: {n_layers: 2, n_trees: 250, depth: 2, extra_outputs: 1, attention_dim: 0,
        column_fraction: 0.5, output_dropout: 0.2, head: linear, head_dropout: 0.3, l2_lambda: 1e-7,
        learning_rate: 0.005, batch_size: 2048, quantile_noise: 1e-6}
      churn: {n_layers: 3, n_trees: 166, depth: 4, extra_outputs: 2, attention_dim: 8,
        column_fraction: 0.5, output_dropout: 0.1, head: linear, head_dropout: 0, l2_lambda: 1e-5,
        learning_rate: 0.005, batch_size: 2048, quantile_noise: 1e-6}
      compas: {n_layers: 5, n_trees: 800, depth: 4, extra_outputs: 2, attention_dim: 16,
        column_fraction: 0.5, output_dropout: 0.3, head: linear, head_dropout: 0, l2_lambda: 1e-5,
        learning_rate: 0.01, batch_size: 2048, quantile_noise: 1e-5}
      credit: {n_layers: 5, n_trees: 400, depth: 2, extra_outputs: 2, attention_dim: 8,
        column_fraction: 0.1, output_dropout: 0.2, head: linear, head_dropout: 0, l2_lambda: 0,
        learning_rate: 0.01, batch_size: 2048, quantile_noise: 1e-5}
      mimic2: {n_layers: 4, n_trees: 500, depth: 4, extra_outputs: 1, attention_dim: 32,
        column_fraction: 0.5, output_dropout: 0, head: mean, head_dropout: 0, l2_lambda: 1e-7,
        learning_rate: 0.01, batch_size: 2048, quantile_noise: 1e-6}
      mimic3: {n_layers: 3, n_trees: 1333, depth: 6, extra_outputs: 0, attention_dim: 0,
        column_fraction: 1e-5, output_dropout: 0.2, head: linear, head_dropout: 0, l2_lambda: 1e-7,
        learning_rate: 0.005, batch_size: 512, quantile_noise: 1e-7}
      support2: {n_layers: 4, n_trees: 125, depth: 2, extra_outputs: 1, attention_dim: 0,
        column_fraction: 1e-5, output_dropout: 0.1, head: linear, head_dropout: 0, l2_lambda: 1e-6,
        learning_rate: 0.01, batch_size: 2048, quantile_noise: 0.0001}
      wine: {n_layers: 5, n_trees: 800, depth: 2, extra_outputs: 1, attention_dim: 0,
        column_fraction: 0.5, output_dropout: 0, head: linear, head_dropout: 0.1, l2_lambda: 1e-5,
        learning_rate: 0.005, batch_size: 2048, quantile_noise: 1e-8}
      # No settings were found for the large data sets. These are the middle of the search space.
      click: &large
        {n_layers: 3, n_trees: 500, depth: 4, extra_outputs: 1, column_fraction: 0.5,
         output_dropout: 0.1, head_dropout: 0.15, l2_lambda: 1e-6, learning_rate: 0.005}
      epsilon: *large
      higgs: *large
      microsoft: *large
      yahoo: *large
      year: *large
