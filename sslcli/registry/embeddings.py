"""The methods of `embed`."""

from sslcli.registry.method import Method, Option

DIM = Option("dim", int, "Numbers in each row's code. Default: from the table.", least=1, most=4096)

METHODS: tuple[Method, ...] = ()
