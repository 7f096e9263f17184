"""`hark connect`: adds Hark to a coding client's settings, and takes it out, leaving all else as it was."""
