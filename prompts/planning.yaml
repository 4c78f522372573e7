# Regular expressions for references to faces and moments. They match whole words, in any case.

words:
  person: (?:person|people|faces?|one|man|woman|guy|lady|girl|boy|kid|child|dude|head|avatar|profile pic(?:ture)?)
  face: (?:face|person|cara|rostro|visage|gesicht|rosto|volto)
times:
  clock: (?P<minutes>\d+):(?P<seconds>\d\d(?:\.\d+)?)
  minutes: (?P<minutes>\d+) ?min(?:ute)?s?(?:\D{{1,5}}(?P<seconds>\d+))?
  minute: minute (?P<minutes>\d+)
  seconds: (?P<seconds>\d+(?:\.\d+)?) ?(?:s|secs?|seconds?)
  second: (?:second|at|around|near) (?P<seconds>\d+(?:\.\d+)?)
# A message is split after a question mark, and at this.
conjunction: ',? (?:and|also|plus),? (?=(?:where|why|how|what|which|when|is|are|was|were|do|does|did|can) )'
# A clause that has only a subject, and repeats the previous question.
follow_up: (?:(?:ok|okay|and|but|so|now|then|what about|how about),? )*this face

# Tried in order. The match is replaced by "this face" before the language model reads the clause.
subjects:
  letter: (?<!this )(?<!that )(?<!the )(?<!her )(?<!his )(?<!'s ){face} (?P<letter>[b-h]|(?-i:A)|a(?=\W*$|'s| (?:is|and|real|fake)\b))
  index: (?:{face} (?:number |no\.? ?|#)?|number )(?P<index>\d+)(?!%|\.\d| ?percent)
  ordinal: >-
    (?:the )?(?P<ordinal>first|second|third|fourth|fifth|sixth|1st|2nd|3rd|[4-6]th)(?= {person}| from)(?: {person})?(?: from (?:the )?(?P<side>left|right))?
  left: &side >-
    (?:(?:the |that )?{person} )?(?:on|to|at) (?:the )?(?:far )?{name}(?! (?:eye|cheek|ear|side of (?:the|his|her) face|track))(?: side)?|(?:the )?{name}(?:most|[- ]hand)? {person}|(?:the )?{name}most|(?<=about )the {name}(?=\W*$)|(?<=and )the {name}(?=\W*$)
  right: *side
  top: &level (?:the )?{person} (?:on|at) (?:the )?{name}|(?:the )?{name} {person}
  bottom: *level
  middle: (?:the )?{person} in (?:the )?(?:middle|cent(?:er|re))|(?:the )?(?:middle|cent(?:er|re|ral)) {person}
  smallest: (?:the )?(?:small(?:er|est)?|little|tiny) {person}|(?:the )?{person} in (?:the )?back(?:ground)?
  largest: (?:the )?(?:big(?:ger|gest)?|large(?:r|st)?|main) {person}|(?:the )?{person} in (?:the )?(?:front|foreground)
  other: (?:the )?other (?!people|faces){person}|the other(?=\W*$)
  gravest: (?:the )?(?:most suspicious|flagged|worst) {person}|the fake one
  described: the (?:man|woman|guy|lady|girl|boy|kid|child|dude|avatar|profile pic(?:ture)?)|the {person} (?:with|wearing|holding)

# Lookups that a keyword identifies. Tried in order.
lookups:
  sound: audio|sound(?:track)?(?! (?:high|low|like|right|wrong))|voice|lip[- ]?sync\w*|dubbed|speech
  sentence: one sentence|one line|tl;?dr
  summary: (?:my|the|an?|our) (?:editor|boss|readers?)|summar\w+|sum (?:it |this )?up|(?:a|one) paragraph|in plain (?:words|english)
  provenance: >-
    metadata|exif|xmp|iptc|c2pa|credentials|provenance|(?:opened|saved) (?:in|with|by) \w+|(?:which|what) (?:camera|software)|when was (?:it|this)(?: \w+)? taken
  coverage: covered mean|(?:does|is) coverage|coverage mean
  threshold: threshold|cut-?off|why\b.*\b(?:inconclusive|unsure|undecided)|inconclusive\b.*\bwhy
  moment: (?:at|around|near) (?:\d+:\d\d|\d+(?:\.\d+)? ?(?:s|secs?|seconds?))
  peak: (?:most suspicious|worst|fakest) (?:moment|frame|second|time)|spike|peak
  unexamined: (?:not|n't you|didn't you|wasn't) (?:examined?|checked|check|look(?:ed)? at)|skipped
  overview: >-
    (?:is|are|was|were|does|do|has) (?:any(?:one|body)|every(?:one|body))|(?:any|each|all|both|either|which) of (?:them|these|those|the (?:faces|people))|(?:all|both|other|any|how many)(?: the)? (?:faces|people)|(?:each|every|which) (?:face|person|one)|the others|they (?:all|both)|most suspicious(?! {person})
  describe: (?:what(?:'s| is| do you see| can you see) in|describe) the (?:background|scene)
  scene: background|scene(?:ry)?|(?:whole|entire|rest of the) (?:picture|photo|image)
