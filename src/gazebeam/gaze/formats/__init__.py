"""One reader for each format of gaze file. `gaze.reading` tells them apart."""
