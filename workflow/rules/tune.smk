rule tune:
    """Oracle hyperparameters and the worst probe, from pilot draws."""
    input:
        plan.tune.files,
    output:
        **plan.tune.outputs,
    log:
        plan.tune.log,
    threads: 1
    resources:
        mem_mb=plan.tune.memory_mb,
    shell:
        RUN_JOB
