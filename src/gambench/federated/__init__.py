"""A NAM trained across sites that keep their rows. docs/federated.md says what a site sends.

A `Site` answers messages and `federate` sends them. The estimators deliver them by function call,
and `flower` over a network.
"""
