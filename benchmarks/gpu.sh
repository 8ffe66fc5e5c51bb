#!/usr/bin/env bash
# The GPU tests and benchmarks, straight from a clone. They need PyTorch with CUDA, scikit-learn,
# pandas, psutil, tqdm and pytest, and for the comparison `nodegam` and `qhoptim`; not Snakemake or
# the baselines.
set -euo pipefail
cd "$(dirname "$0")/.."
export PYTHONPATH="$PWD/src${PYTHONPATH:+:$PYTHONPATH}"
python=${PYTHON:-python3}

"$python" -c 'import sys, torch; torch.cuda.is_available() or sys.exit("PyTorch sees no CUDA GPU.")'
"$python" -m pytest tests/gpu
"$python" benchmarks/nam.py --device cuda
"$python" benchmarks/step.py --device cuda
