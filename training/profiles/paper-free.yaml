# M2F2-Det's explainer as published: free text, no verdict in the prompt, and no filter.
extends: paper
model:
  explainer: {mode: free}
