"""Opening, training, solving and saving the run on screen, none of it on the window's thread."""
