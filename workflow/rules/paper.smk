rule tables:
    """LaTeX tables, the macros for every number in the prose, and the closing summary."""
    input:
        plan.tables.files,
    output:
        **plan.tables.outputs,
    log:
        plan.tables.log,
    threads: 1
    resources:
        mem_mb=plan.tables.memory_mb,
    shell:
        RUN_JOB


rule paper:
    """The report, typeset by Tectonic."""
    input:
        plan.paper.files,
    output:
        **plan.paper.outputs,
    log:
        plan.paper.log,
    threads: 1
    resources:
        mem_mb=plan.paper.memory_mb,
    shell:
        RUN_JOB
