# HiFi-Net++'s template gallery. Each node of a tree is embedded in several of these wordings.
templates:
  - an image region made by {}
  - this area was forged with {}
  - pixels that show traces of {}
  - a picture manipulated by a {} method
  - a patch with the artifacts of {}
  - part of a photo produced through {}
  - a fake created using {}
  - evidence of {} in a photograph
# Other names for a node. One that is not listed goes by its own name alone.
names:
  partial: [partial manipulation, local tampering]
  generated: [full synthesis, whole-image generation]
  face swap: [identity replacement, face replacement]
  learned swap: [neural face swapping, autoencoder face replacement]
  graphics swap: [3D face replacement, rendered face swapping]
  reenactment: [expression transfer, facial puppetry]
  editing: [photo editing, manual image editing]
  compositing: [blending, pasting and blending]
  text-to-image: [image generation from a prompt, diffusion models]
  open model: [open image generators]
  hosted service: [commercial image generators]
  reconstruction: [neural re-encoding, latent decoding]
  retouching: [object removal, cloning and filling]
  CNN-based: [neural attribute editing, convolutional face editing]
  GAN: [generative adversarial networks, adversarial synthesis]
  diffusion: [denoising diffusion, score-based generation]
  splice: [splicing, pasting from another photo]
  inpainting: [hole filling, content-aware fill]
  copy-move: [cloning, region duplication]
  self-blend: [blending a face with its own copy]
  cross-blend: [blending in another person's face]
  Deepfakes: [deepfake autoencoders]
  NeuralTextures: [neural texture rendering]
  LDM: [latent diffusion]
  DDPM: [denoising diffusion probabilistic models]
  DDIM: [denoising diffusion implicit models]
