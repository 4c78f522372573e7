"""Training dialogues, and the rules that they share with the chat."""
