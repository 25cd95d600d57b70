"""The methods of `embed`."""

from sslcli.registry.method import Method

METHODS: tuple[Method, ...] = ()
