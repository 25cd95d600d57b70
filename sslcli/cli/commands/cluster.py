from sslcli.cli.labeling import labeling_command

cluster = labeling_command(
    "cluster",
    """Cluster the rows, then give each cluster the class of its given labels.

    \b
    Examples:
      ssl cluster data.csv -o labeled.csv
      ssl cluster data.csv --method gmm --clusters 20 --classifier logistic -o labeled.csv
    """,
)
