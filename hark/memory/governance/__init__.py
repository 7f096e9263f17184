"""The data is the user's: verifying it, moving it, erasing it, and the policies that do so unasked."""
