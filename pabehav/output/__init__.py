"""Every file that pabehav leaves on disk passes through here, so that nothing of the user's is overwritten."""
