from sslcli.cli.labeling import labeling_command

train = labeling_command(
    "train",
    """Train one model on the given labels, with or without the unlabeled rows.

    \b
    Examples:
      ssl train data.csv -o baseline.csv
      ssl train data.csv --method s3vm --kernel rbf -o labeled.csv
    """,
)
