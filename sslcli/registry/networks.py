"""The options that the methods built on networks share."""

from sslcli.registry.method import Option

DEVICE = Option("device", str, "Where PyTorch trains: cpu, cuda, cuda:N or mps.", "cpu")
HIDDEN = Option("hidden", str, "Units in each hidden layer, such as 256,64.", "128")
STEPS = Option("steps", int, "Training steps. Default: from the table.", least=1, most=10_000_000)
EPOCHS = Option(
    "epochs", int, "The most passes over the rows. Default: from the table.", least=1, most=100_000
)


def weight(name: str, help: str, default: float) -> Option:
    return Option(name, float, help, default, least=0, most=1000)
