# Relative sampling weight of each source's training rows. `source/method` overrides `source` for that method.
# A fake is batched with a real of its own source where there is one, so a source's `real` weight only governs
# how often it is the base of a synthetic forgery, or the partner of a fake whose source has no real pictures.
real:
  {congress: 30, fairface: 40, london: 5, youtube-faces: 14, faceshape: 18, ffhq-256: 36, openforensics: 14, celeba: 22,
   scut-fbp: 16, utkface-elderly: 5, helen: 26, celeba-hq: 30, all-age-faces: 16, rmfd-masked: 4, ciplab: 12, dfdc: 25,
   uadfv: 4, ffclips: 4, inswapper-a: 3, ffpp: 45, ddvqa: 6, portraits: 12, unsplash-people: 22, pexels-people: 42,
   casia1: 8, hub-inpainting: 3, imagenet: 20, bsds500: 9, coco-mini: 6, coco-tiny: 4, unsplash-wallpapers: 3,
   realorai: 8, pixabay-scenes: 9, whole-real: 34}
fake:
  {ffpp/Deepfakes: 28, ffpp/Face2Face: 32, ffpp/FaceSwap: 28, ffpp/NeuralTextures: 56, ddvqa: 32, dfdc: 85,
   openforensics: 28, ciplab: 24, uadfv: 5, ffclips: 8, inswapper-a: 12,
   stylegan1-256: 18, generated-photos: 6, sfhq-flux-dev: 18, sfhq-flux-pro: 12, sfhq-sdxl: 8, sdfd-sd21: 9,
   sd15-women: 7, sd14-men: 4, midjourney5: 15, gemini3: 15, gpt-image: 15, audit-gpt4o: 8, audit-meta: 8, audit-sd: 7,
   surgeons-dalle3: 5, bias-flux: 3, bias-sdxl-turbo: 1, bias-dalle3: 1, hub-faces: 10, portraits: 12,
   casia1: 18, hub-inpainting: 8, hub-generated: 28, hub-subjects: 4, realorai: 12, whole-generated: 20}
