"""Starts, kills and asks the servers. Each listens on loopback only."""
