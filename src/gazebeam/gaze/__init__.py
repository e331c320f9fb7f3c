"""Where the wearer looks: tracks, their files, and the priors that they give."""
