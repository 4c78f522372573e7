"""The grounded chat: prompts, constrained generation and conversation state."""
