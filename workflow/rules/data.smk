rule data:
    """An experiment's probes, facts and bounds at each n, and its plotted sample."""
    input:
        plan.data.files,
    output:
        **plan.data.outputs,
    log:
        plan.data.log,
    threads: 1
    resources:
        mem_mb=plan.data.memory_mb,
    shell:
        RUN_JOB
