"""Whole-process benchmarks: ``python -m benchmarks [--quick] [NAME...]``.

A module ``bench_NAME.py`` has a docstring, whose first line is its heading, and ``run(bench)``:

    def run(bench):
        cloud = bench.cloud(bench.medium)
        bench.compare(
            f"trait list, {bench.medium:,} hosts",
            bench.placement("trait list", cloud.env),
            bench.reference("trait list", cloud.env),
            Target(faster=5),
        )

``harness.Bench`` has the rest.
"""
