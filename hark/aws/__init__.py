"""A deployed stack, as its functions, the deployer and the command line see it."""
