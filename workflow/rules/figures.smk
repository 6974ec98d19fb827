rule figures:
    """Every figure, from the result files alone."""
    input:
        plan.figures.files,
    output:
        [
            report(
                path,
                caption=f"../report/figure-{name.partition('-')[0]}.rst",
                category="Figures",
            )
            for name, path in plan.figures.outputs.items()
        ],
    log:
        plan.figures.log,
    threads: 1
    resources:
        mem_mb=plan.figures.memory_mb,
    shell:
        RUN_JOB
