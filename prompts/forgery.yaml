# The fixed words that follow the learned forgery tokens.
words: forged face
