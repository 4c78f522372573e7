# Regular expressions for DD-VQA's stock phrases, applied in order and in any letter case.

# Before training: split run-on answers into sentences, and drop fragments.
sentences:
  - ['\s*\.(\s*\.)+', '.']
  - ['the person has (?=the (lighting|person))', '']
  - ['(?<=[a-z])(?<!because)(?<!such as)(?<!that) (?=the person(''s \w+ look| has| only| does)|there (are|area) |the (eyes|eyebrows|nose|mouth|skin|chin|teeth|lighting) (look|is |are |appear|do |lack|in )|(left|right) (overlapped|broken)|overly (large|small|pointed|squared) (mouth|chin))', '. ']
  - ['(^|\. )(proper hair and hairstyles|matched beard or mustache|mismatched \w+|fake)(?=\.)', '']
  # Annotators split evenly between the two, so a model taught both picks by rounding error.
  - ['very fake', 'a bit fake']

# Before a sentence is shown: spelling and grammar.
wording:
  - ['lookes', 'looks']
  - ['lacks? of (subtle )?details', 'lacks \1details']
  - ['eyes looks? blurry and lacks', 'eyes look blurry and lack']
  - ['eyes looks', 'eyes look']
  - ['nose do not', 'nose does not']
  - ['there area of looking', 'there are areas looking']
  - ['stains/flaws', 'stains or flaws']
  - ['unclear or flaw\b', 'unclear or flawed']
  - ['expresssion', 'expression']
  - ['wrinked', 'wrinkled']
  - ['sparking', 'sparkling']
  - ['person have complete face feature\b', 'person has complete face features']
  - ['person exhibit ', 'person exhibits ']
  - ['look unnatural coloring', 'have unnatural coloring']
  - ['left (overlapped|broken) eyebrows', 'the left eyebrow is \1']
  - ['right (overlapped|broken) eyebrows', 'the right eyebrow is \1']
  - ['inconsistent, unrealistic', 'inconsistent, with unrealistic']
  - ['pores, fine lines', 'pores and fine lines']
  - ['has mismatched (beard|mustache)', 'has a mismatched \1']
  - ['(?<!has )overly (large|small|pointed|squared) (mouth|chin)', 'the \2 is overly \1']
  - ['has naturally (\w+( \w+)?) (nose|mouth)\.', 'has a naturally \1 \3.']
  - [', (\w+) nose, (\w+) mouth\.', ', a \1 nose and a \2 mouth.']
