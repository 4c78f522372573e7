"""The data, trainable modules, loss and validation metrics of each stage."""
