"""Temporary."""

from sslcli.learners import on_graph
from sslcli.propagation import poisson


def learn(task):
    return on_graph.learn(poisson.propagate, task)
