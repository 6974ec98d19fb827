rule search:
    """Look for members of a class that are harder than its probes."""
    input:
        plan.search.files,
    output:
        **plan.search.outputs,
    log:
        plan.search.log,
    threads: 1
    resources:
        mem_mb=plan.search.memory_mb,
    shell:
        RUN_JOB


rule findings:
    """What the searches found."""
    input:
        plan.findings.files,
    output:
        **plan.findings.outputs,
    log:
        plan.findings.log,
    threads: 1
    resources:
        mem_mb=plan.findings.memory_mb,
    shell:
        RUN_JOB


rule audit:
    """Audit the probes; not part of the default run."""
    input:
        plan.findings.outputs["summary"],
    log:
        plan.logs / "audit.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=100,
    shell:
        "tee {log:q} < {input:q}"
