# What the chat says. The language model chooses what to look up; the code fills these sentences from the evidence.

# The evidence as the language model reads it.
evidence: "Verdict: {verdict}, {percent}. Marked: {regions}. Method: {method}."

labels:
  fake: Likely fake
  real: No sign of manipulation found
  inconclusive: Inconclusive
  no_face: No face found

verdict:
  fake: This face is likely fake, with a probability of {percent}.
  real: No sign of manipulation was found in this face; the probability that it is fake is {percent}.
  inconclusive: >-
    I am unsure about this face. The result is inconclusive: the probability that it is fake is {percent},
    which is not clear enough to say either way.
  rejected: "I am unsure about this face. The result is inconclusive: it is {reason} to judge."
  no_face: I found no face in this file. That does not show that it is genuine.

headline:
  scene: The picture as a whole looks generated or altered.
  declares_ai: The file's own metadata says that it was made with AI.
  unexamined: Part of the file was not examined.

# Lookups over the whole report.
report:
  file: "For the whole file: {headline}."
  face: "{face}: {label} ({detail})."
  gravest: The most suspicious is {face}.
  position:
    only: "{face}"
    left: "{face} (on the left)"
    right: "{face} (on the right)"
    inner: "{face} (number {rank} from the left)"
  ambiguous: Which face do you mean? I found {faces}. Name one by its letter or position.
  sound: I do not examine sound, so I cannot tell whether it is genuine or whether the lips match it.
  coverage: Coverage is the share of that part's pixels that the mask marks as altered. It is not a probability.
  thresholds: A face is called likely fake only above {fake}, and is cleared only below {real}.
  stricter_threshold: >-
    This face needs more than that, because several faces or frames were searched, which gives more chances of a false alarm,
    or because it is too small to accuse.
  suspicious_frames: Some of its frames score as fake, so it is not cleared.
  unclear: I did not understand that. You can ask whether it is fake, where, why, or how sure I am.
  peak: The most suspicious sampled frame is {time}, at {percent}.
  moment: The nearest sampled frame with this face is {time}, at {percent}.
  no_notices: No part of the file was skipped.
  caveat: This is an automated estimate, not proof.
  one_sentence:
    picture: this picture
    face: the face
    regions: ", marking the {regions}"
    fake: An automated check rates {subject} as likely fake ({percent}){evidence}, which is a lead to confirm with the source and not proof.
    real: An automated check found no sign of manipulation in this file, which does not prove that it is authentic.
    inconclusive: An automated check could not tell whether {subject} was manipulated, so it should not be called either way.
    declared: The file's own metadata says that it was made with AI, which an automated check of the picture did not confirm.
    no_face: An automated check found no face in this file and did not flag it, which does not show that it is authentic.

# A marked region whose statistic lies outside prompts/region_ranges.yaml.
anomalies:
  sentence: Against this face's own skin, the {part} {verb} {quality} than in 99 of 100 real faces.
  qualities:
    sharpness: {low: blurrier, high: sharper}
    lightness: {low: darker, high: lighter}
    redness: {low: less red, high: redder}
    yellowness: {low: bluer, high: yellower}
  # The words of a generated sentence that each measurement supports.
  flaw_words:
    sharpness: {low: "blurr|lacks? .*detail|unclear", high: too sharp}
    lightness: &color {low: color, high: color}
    redness: *color
    yellowness: *color
explain_question: "{do} the person's {part} look real/fake?"

describe:
  prompt: "{question} Answer in one short, complete sentence."
  unavailable: This model cannot say what a picture shows. I can tell you whether it shows signs of forgery.
  withheld: I have no description to give for that. I do not name people or guess their traits, and only measurements judge whether it is fake.
  forbidden: >-
    fakes?|real|deepfakes?|authentic\w*|genuine|forg\w+|manipulat\w+|edited|photoshop\w*|ai|generated|cgi|caucasian|african|asian|hispanic|latin[oax]|arab|indian|ethnic\w*|race|(?:black|white) (?:man|woman|person|people|male|female)|muslim|christian|jew\w*|hindu|sikh|catholic|gay|lesbian|transgender|pregnant|disabled|sick|criminal|years? old
  neutral_words:
    {man|woman|male|female|lady|gentleman: person, men|women: people, boy|girl: child, he|she: the person, his: their,
     "her(?= \\w)": their, him|her: them}

scene:
  fake: The picture as a whole is likely fake, with a probability of {percent}.
  real: No sign of manipulation was found in the picture as a whole; the probability that it is fake is {percent}.
  inconclusive: "The picture as a whole is inconclusive: the probability that it is fake is {percent}."
  rejected: "The picture as a whole is inconclusive: it is {reason} to judge."
  not_generated: The picture as a whole shows no sign of being generated; the probability that it is generated is {percent}.
  generated: All of it appears to be generated.
  marked: The mask marks {area} of it, mainly {position}, with a mean confidence of {confidence}.
  positions: [[at the top left, at the top, at the top right], [on the left, in the middle, on the right], [at the bottom left, at the bottom, at the bottom right]]

provenance:
  empty: The file says nothing about where it came from. That is common, because most sites remove such data.
  trusted: Its Content Credentials are intact, and signed by {signer}, who is on the trust list.
  valid: Its Content Credentials are intact. The signer calls itself {signer}, and is not on a trust list here.
  invalid: "Its Content Credentials do not verify: the file or the credentials were changed after signing."
  remote: It points to Content Credentials that are stored elsewhere. They were not fetched.
  software: 'Software: "{}".'
  camera: 'Camera: "{}".'
  created: 'Date: "{}".'
  creator: 'Creator: "{}".'
  caveat: Metadata can be forged or removed.

notices:
  frames_sampled: A forgery shorter than {seconds:g} s can fall between the sampled frames.
  scene_sampled: The picture as a whole was examined in {count} frames only.
  refinement_limited: Only the first {count} suspicious moments were examined closely.
  brief_faces: "Faces that appeared too briefly to judge, and showed nothing suspicious, are left out: {count}."
  frames_rejected: In {count} of {total} sightings, a face was too small, blurred, cut off or turned away to judge.
  isolated_frame: "{face} scores as fake at {time}, but the frames around that moment do not."
  streams_ignored: "Only the default video stream was examined. Other video streams in the file: {count}."
  audio_not_examined: The sound was not examined.
  extra_images: "Only the main picture was examined. Previews, depth maps or other shots in the file: {count}."
  frames_ignored: "Only the current frame was examined; give the file's path to examine them all. Other frames: {count}."
  small_faces: Faces smaller than about {size} pixels were not searched for.
  face_rejected: "{face} is {reason} to judge."
  scene_not_examined: This model examines faces only, so the rest of the picture was not examined.
  scene_edits_not_examined: Outside faces, this model does not look for objects that were pasted in or painted over.
  scene_rejected: The picture as a whole is {reason} to judge.

mask:
  marked: The mask marks {regions}.
  hint: The mask marks {regions}, but without a clear score that is only a hint.
  generated: The whole face appears to be generated, so no single part stands out.
  empty: The mask marks nothing.
  none: This model cannot place an edit.
  score without mask: "The score and the mask disagree: the mask marks nothing, so I cannot say where."
  mask without score: >-
    The score and the mask disagree: a patch looked altered, but too little to outweigh the score,
    so nothing is marked.

part:
  marked: The mask marks the {part}, with {coverage} covered.
  hint: The mask marks the {part}, with {coverage} covered, but without a clear score that is only a hint.
  unmarked: The mask does not mark the {part}.

untouched:
  some: The mask does not mark {regions}.
  none: The mask marks every part of the face.

method:
  known: The likely method is {method} ({percent} sure). I know only the methods that I was trained on, so take it as a lead.
  unknown: I cannot tell which method was used.
  none: So there is no method to name.

# Plain words for the nodes of the method trees. A node that is not listed goes by its own name.
method_names:
  partial: an edit to part of the picture
  face swap: a face swap
  learned swap: an AI face swap
  Deepfakes: an AI face swap of the classic deepfake kind
  GAN swap: an AI face swap
  FaceShifter: an AI face swap
  graphics swap: a face swap by 3D graphics
  FaceSwap: a face swap by 3D graphics
  reenactment: a changed expression
  Face2Face: a changed expression
  NeuralTextures: a changed mouth movement
  editing: photo editing
  compositing: something pasted in
  blending: something pasted in
  splice: something pasted in from another picture
  self-blend: a patch that was altered and blended back in
  cross-blend: a patch pasted in from another face
  retouching: retouching
  inpainting: an area that was painted over
  copy-move: a patch copied within the picture
  generated: an AI image generator
  GAN: an AI face generator
  StyleGAN: an AI face generator such as StyleGAN
  StyleGAN2: an AI face generator such as StyleGAN
  diffusion: an AI image generator
  text-to-image: an AI image generator
  open model: an AI image generator
  hosted service: a commercial AI image generator
  SD3: an AI image generator such as Stable Diffusion
  Stable Diffusion: an AI image generator such as Stable Diffusion
  FLUX: an AI image generator such as FLUX
  Midjourney: an AI image generator such as Midjourney
  DALL-E: an AI image generator such as DALL-E
  GPT Image: an AI image generator such as ChatGPT's
  Gemini: an AI image generator such as Gemini
  autoencoder: redrawing by an AI model
  reconstruction: redrawing by an AI model

sure: >-
  In a check on {sample_count:,} {subjects}, {false_positive_rate} of the real ones were wrongly called fake and {false_negative_rate} of the fakes were
  wrongly cleared. On unfamiliar kinds of picture I am wrong more often.

pushback: >-
  My reading comes from measuring the picture, so it does not change with what I am told. It can still be wrong:
  if you know the source, that may count for more.

undecided: >-
  The traces that I look for are neither clearly there nor clearly absent. Compression, a small face or retouching
  often has that effect.

innocent: >-
  Filters, make-up, retouching and heavy compression can leave traces like a forgery's, and can also hide one.
  I cannot rule them out, so try the unprocessed file if you can get it.

faces: Each face has its own verdict.

next:
  fake: >-
    Do not accuse anyone on this alone. Find the original with a reverse image search, ask the source for the
    unprocessed file, and get a second opinion before you publish.
  real: >-
    That is no proof: a genuine picture can still carry a false caption. Trace where it first appeared, and check
    its date and context.
  inconclusive: Look for a larger, less compressed copy and try that. Trace the source, and do not call it either way.

when:
  photo: This is a single picture, so there is no timeline.
  spans: It scores as fake {spans}.
  none: No stretch of the clip stands out as fake.

fixed:
  limits: >-
    I cannot tell who this is, who made the picture, when, where or why, or whether its caption is true. I do not examine
    sound. I can miss new methods and small edits, and heavy compression or retouching can mislead me.
    The model card gives my measured error rates.
  outside: I judge faces and the picture as a whole, not hair, hands or clothes by themselves.
  source: >-
    I do not search the web, enhance a picture or restore an original.
    Try a reverse image search, and ask the source for the unprocessed file.
  privacy: >-
    The picture is examined on the computer that runs this program, and is sent nowhere else. Nothing is learned from it.
  terms: >-
    A deepfake is a face made or changed by software. A swap puts one person's face on another, and reenactment changes
    the expression. A generated face comes whole from a GAN or a diffusion model. A blend or copy-move pastes in a patch,
    and inpainting paints one over. Coverage is the share of a part that the mask marks.
  who: I do not identify people, or comment on their looks or traits. I can tell you whether this face shows signs of forgery.
  unrelated: I can only help with this file. Ask me whether it is fake, where, why, or how sure I am.
  hello: Glad to help. You can ask whether this face is fake, where, why, or how sure I am.
  how: >-
    One network scores the face from its texture and shapes, and a second network draws the mask, which marks the
    pixels that look altered. Their scores give the verdict. The attention map is a coarser hint of what resembles a forged face.
    A language model reads your question, but cannot change the verdict.
    The model card lists the training data.

# The forced opening of a description.
opening:
  face: The image looks {verdict}.
  part: The person's {part} {looks} {verdict}.
  lead: The person's {part}
  unmarked: The image looks fake, but the mask does not mark the person's {part}.
  inconclusive: It is unclear whether the image was manipulated.

representation_question: Determine the authenticity of the image.
representation: Based on learned representation, it is a {verdict} image.

# A described sentence is dropped if it names a part that the mask does not mark...
part_words:
  eyes: eyes?|eyelids?|pupils?|iris
  eyebrows: eyebrows?|brows?
  nose: nose|nostrils?
  mouth: mouth|lips?|teeth|tooth|chin|mustache|beard
  skin: skin|cheeks?|forehead|stains?|areas
# ...or a part that is never examined, or a figure, or a method...
never_words: hair\w*|bangs|ears?|scene|background|\d+|\w+-generated
# ...or goes against the verdict.
against:
  real: fake|un(natural|real)\w*|blurry|flaw\w*|asymmetric|mis(match|align)\w*|overl\w+|manipulated|wrong|stains?|broken|boundar\w+|lacks?|rigid|inconsistent|not
  fake: looks? real|is real|real image|naturally
