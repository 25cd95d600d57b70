"""The methods of `transfer` and `zero-shot`."""

from sslcli.registry.method import Method

METHODS: tuple[Method, ...] = ()
