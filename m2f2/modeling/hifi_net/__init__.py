"""HiFi-Net++ (Guo et al.): forgery localization and method attribution."""
