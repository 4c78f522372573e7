"""Typed settings. A profile is a YAML file of them; a checkpoint stores the `model` section."""
