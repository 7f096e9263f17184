"""The SAM templates, the Lambda package, and `make deploy`."""
