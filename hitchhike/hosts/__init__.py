"""Hosts: their inventory, the transports that reach them, and their drives."""
