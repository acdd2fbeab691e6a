"""Keeping student code away from the answers, the grades, the network and the machine."""
