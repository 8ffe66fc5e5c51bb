label: NODE
group: full
order: 210
estimator: gambench.estimators.node.NODE
validation: stops
gpu: true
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
  head: [linear]
  head_dropout: [0, 0.1, 0.2, 0.3]
  column_fraction: [1, 0.5, 0.1]
presets:
  smoke:
    settings: {n_layers: 2, n_trees: 8, depth: 2, batch_size: 128, max_steps: 100}
  quick:
    settings: {n_layers: 2, n_trees: 50, depth: 4, batch_size: 512, max_steps: 1500}
  paper:
    minutes: 720
    settings: {max_steps: 1000000, patience_steps: 11000}
    # The winners of the authors' search: resources/best_hparams in github.com/zzzace2000/nodegam
    # at c831e89, and quantile_noise from its first commit.
    datasets:
      adult: {n_layers: 2, n_trees: 1000, depth: 4, extra_outputs: 0, column_fraction: 0.2,
        output_dropout: 0.2, head: mean, head_dropout: 0, l2_lambda: 1e-7, learning_rate: 0.005,
        batch_size: 2048, quantile_noise: 0.001}
      bikeshare: {n_layers: 3, n_trees: 333, depth: 4, extra_outputs: 1, column_fraction: 0.5,
        output_dropout: 0.1, head: linear, head_dropout: 0.3, l2_lambda: 1e-5, learning_rate: 0.005,
        batch_size: 2048, quantile_noise: 1e-6}
      churn: {n_layers: 4, n_trees: 125, depth: 2, extra_outputs: 0, column_fraction: 0.5,
        output_dropout: 0, head: mean, head_dropout: 0, l2_lambda: 1e-5, learning_rate: 0.005,
        batch_size: 2048, quantile_noise: 1e-6}
      compas: {n_layers: 5, n_trees: 100, depth: 2, extra_outputs: 1, column_fraction: 0.2,
        output_dropout: 0, head: mean, head_dropout: 0, l2_lambda: 0, learning_rate: 0.005,
        batch_size: 2048, quantile_noise: 1e-5}
      credit: {n_layers: 3, n_trees: 1333, depth: 6, extra_outputs: 1, column_fraction: 0.2,
        output_dropout: 0.2, head: linear, head_dropout: 0, l2_lambda: 1e-6, learning_rate: 0.005,
        batch_size: 512, quantile_noise: 1e-5}
      mimic2: {n_layers: 3, n_trees: 166, depth: 6, extra_outputs: 0, column_fraction: 0.2,
        output_dropout: 0.2, head: mean, head_dropout: 0, l2_lambda: 1e-6, learning_rate: 0.005,
        batch_size: 2048, quantile_noise: 1e-6}
      mimic3: {n_layers: 2, n_trees: 1000, depth: 4, extra_outputs: 0, column_fraction: 0.2,
        output_dropout: 0.2, head: mean, head_dropout: 0, l2_lambda: 1e-7, learning_rate: 0.005,
        batch_size: 2048, quantile_noise: 1e-7}
      support2: {n_layers: 2, n_trees: 1000, depth: 4, extra_outputs: 0, column_fraction: 0.2,
        output_dropout: 0.2, head: mean, head_dropout: 0, l2_lambda: 1e-7, learning_rate: 0.005,
        batch_size: 2048, quantile_noise: 0.0001}
      wine: {n_layers: 2, n_trees: 500, depth: 4, extra_outputs: 1, column_fraction: 1,
        output_dropout: 0, head: mean, head_dropout: 0, l2_lambda: 0, learning_rate: 0.01,
        batch_size: 2048, quantile_noise: 1e-8}
      # The NODE paper's default model.
      click: &large
        {n_layers: 1, n_trees: 2048, depth: 6, extra_outputs: 0, column_fraction: 1, head: mean,
         learning_rate: 0.001, batch_size: 1024}
      epsilon: *large
      higgs: *large
      microsoft: *large
      yahoo: *large
      year: *large
