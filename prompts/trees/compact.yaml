# Each forgery method's path through the four levels. The last name is a manifest's `method`.
# A name is repeated where a level makes no further distinction. `generated` marks wholly synthesised pictures.
- [partial, face swap, learned swap, Deepfakes]
- [partial, face swap, learned swap, FaceShifter]
- [partial, face swap, graphics swap, FaceSwap]
- [partial, reenactment, reenactment, Face2Face]
- [partial, reenactment, reenactment, NeuralTextures]
- [partial, editing, blending, self-blend]
- [partial, editing, blending, cross-blend]
- [partial, editing, retouching, inpainting]
- [partial, editing, retouching, copy-move]
- [generated, GAN, GAN, StyleGAN2]
- [generated, diffusion, diffusion, SD3]
