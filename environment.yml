name: sparse-minimax
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12.15
  - numpy=2.5.4
  - scipy=1.18.1
  - numba=0.68.0
  - pytorch-cpu=2.13.0
  - pywavelets=1.10.0
  - scikit-learn=1.9.1
  - pandas=3.0.6
  - pydantic=2.14.1
  - pyyaml=6.0.3
  - matplotlib-base=3.11.2
  - seaborn-base=0.13.2
  - tectonic=0.17.0
  - packaging=25.0 # Snakemake needs < 26
  - pytest=9.1.1
  - ruff=0.16.9
  - mypy=1.20.0
  - pip=26.2.1
  - pip:
      - snakemake==9.27.2
      - snakemake-executor-plugin-slurm==2.8.0
      - snakefmt==2.1.0
      - pytest-xdist==3.8.0
      - pypdf==6.1.1
      # Peers, for tests and benchmarks only.
      - skchange==0.18.0
      - ruptures==1.1.10
      - celerite2==0.3.3
