rule fit:
    """One estimator on one experiment, scored on fresh replicates."""
    input:
        plan.fit.files,
    output:
        **plan.fit.outputs,
    log:
        plan.fit.log,
    threads: 1
    resources:
        mem_mb=plan.fit.memory_mb,
    shell:
        RUN_JOB
