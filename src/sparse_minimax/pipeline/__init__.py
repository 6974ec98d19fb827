"""What Snakemake needs: the config, the plan of jobs, and the running of one job."""
