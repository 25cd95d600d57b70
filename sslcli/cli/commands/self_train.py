from sslcli.cli.labeling import labeling_command

self_train = labeling_command(
    "self-train",
    """Train a classifier on its own confident labels, round by round.

    It starts from an earlier stage's pseudo-labels that meet the threshold.

    \b
    Examples:
      ssl self-train data.csv --classifier forest -o labeled.csv
      ssl propagate data.csv | ssl self-train --threshold 0.9 > labeled.csv
    """,
)
