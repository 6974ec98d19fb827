rule aggregate:
    """Worst-case risks, standard errors, exponents and paired ratios."""
    input:
        plan.aggregate.files,
    output:
        [
            report(path, caption=f"../report/{name}.rst", category="Tables")
            for name, path in plan.aggregate.outputs.items()
        ],
    log:
        plan.aggregate.log,
    threads: 1
    resources:
        mem_mb=plan.aggregate.memory_mb,
    shell:
        RUN_JOB
