# FaceForensics++'s four methods, and the synthetic edits of training.
- [partial, face swap, learned swap, Deepfakes]
- [partial, face swap, graphics swap, FaceSwap]
- [partial, reenactment, graphics reenactment, Face2Face]
- [partial, reenactment, learned reenactment, NeuralTextures]
- [partial, editing, compositing, self-blend]
- [partial, editing, compositing, cross-blend]
- [partial, editing, retouching, inpainting]
- [partial, editing, retouching, copy-move]
