rule check:
    """Numerical checks of the paper's results on one topic."""
    input:
        plan.check.files,
    output:
        **plan.check.outputs,
    log:
        plan.check.log,
    threads: 1
    resources:
        mem_mb=plan.check.memory_mb,
    shell:
        RUN_JOB


rule curves:
    """The curves that need no simulation."""
    input:
        plan.curves.files,
    output:
        **plan.curves.outputs,
    log:
        plan.curves.log,
    threads: 1
    resources:
        mem_mb=plan.curves.memory_mb,
    shell:
        RUN_JOB


rule ledger:
    """Every claim with its verdict."""
    input:
        plan.ledger.files,
    output:
        report(plan.ledger.outputs["claims"], caption="../report/claims.rst", category="Tables"),
    log:
        plan.ledger.log,
    threads: 1
    resources:
        mem_mb=plan.ledger.memory_mb,
    shell:
        RUN_JOB
