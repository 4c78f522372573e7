"""The networks: tensors in, tensors out.

Dimensions: B batch, S crop size in pixels, G side of the tower's patch grid, H side of a feature map, C channels,
T tokens, D hidden size of the language model. Pixels are RGB floats in 0..1.
"""
