# conda env create -f environment.yml && conda activate gambench && gambench run
name: gambench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - filelock>=3.16
  - jinja2>=3.1
  - joblib>=1.4
  - matplotlib-base>=3.10
  - narwhals>=2.0.1
  - numpy>=2.2
  - openpyxl>=3.1
  - packaging<26  # Snakemake's limit
  - pandas>=2.2.2
  - pillow>=10.4
  - platformdirs>=4
  - psutil>=6
  - pyarrow>=18
  - pydantic>=2.11
  - py-xgboost>=2.1.1  # conda picks the build for CUDA where there is a driver
  - pytorch>=2.11
  - pyyaml>=6
  - requests>=2.32.2
  - rich>=13
  - scikit-learn>=1.9
  - scipy>=1.15,<1.17  # pyGAM's limit
  - seaborn-base>=0.13
  - tenacity>=9.1.4
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - pip
  # Snakemake is not on conda-forge. It, EBM and pyGAM come with gambench.
  - pip:
      - --editable .
