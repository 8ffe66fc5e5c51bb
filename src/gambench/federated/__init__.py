"""A NAM trained across sites that keep their rows. docs/federated.md lists every message.

A `Site` answers messages and `federate` sends them. The estimators deliver them by function call,
and `flower` over a network.
"""
