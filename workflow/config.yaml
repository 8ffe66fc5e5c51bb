# Defaults. Change them with the flags of `gambench run`, with --config KEY=VALUE or --configfile.
preset: quick
data_dir: data     # searched for <dataset>/<file> before anything is downloaded; never written to
results_dir: null  # null: results/<preset>
cards: []          # folders with cards of your own
models: null       # null: those of the preset, and your own
datasets: null     # likewise
folds: null        # run only the first so many folds; null: as the preset says
seed: 0            # fold k is fitted with seed + k
device: auto       # auto, cpu or cuda
