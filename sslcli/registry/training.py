"""The methods of `train`."""

from sslcli.registry.method import Method

METHODS: tuple[Method, ...] = ()
