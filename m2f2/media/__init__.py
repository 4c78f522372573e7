"""Image and video decoding, face detection, alignment, tracking and facial regions."""
