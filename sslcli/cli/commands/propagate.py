from sslcli.cli.labeling import labeling_command

propagate = labeling_command(
    "propagate",
    """Spread the given labels along a graph of similar rows.

    \b
    Examples:
      ssl propagate data.csv -o labeled.csv
      ssl propagate data.csv --graph graph.parquet --method poisson -o labeled.csv
    """,
)
