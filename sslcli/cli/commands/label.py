from sslcli.cli.labeling import labeling_command

label = labeling_command(
    "label",
    """Fill in the labels, blending the methods that the given ones support. Start here.

    \b
    Examples:
      ssl label data.csv -o labeled.csv
      ssl label tickets.csv --label topic --ignore resolution --min-confidence 0.9 -o labeled.csv
    """,
)
