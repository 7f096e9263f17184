"""What Hark remembers: the rules as plain functions, and the service over them."""
