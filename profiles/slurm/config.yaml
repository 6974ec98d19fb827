# ./run --profile profiles/slurm --configfile config/full.yaml
executor: slurm
jobs: 100
latency-wait: 60
# Add your site's slurm_account and slurm_partition here.
default-resources:
  runtime: 60
