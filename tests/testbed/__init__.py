"""Loopback stand-ins for AWS, a cluster and a remote host, and the means to run Gantry against them."""
