"""What each splitting method knows about its response, its ``parms`` and its nodes."""
