"""What makes a file worth parsing: a word in its bytes, and then a pattern in its code."""

CHAT_SIGNS = {
    "completions": r"\.\s*completions\b",
    "ChatCompletion": r"\bChatCompletion\s*\.\s*a?create\b",
}
RESPONSES_SIGNS = {"responses": r"\.\s*responses\s*\.\s*(?:with_\w+\s*\.\s*)?(?:create|parse|stream)\b"}
# An empty pattern accepts the word anywhere, in a comment too.
SIGNS = [*CHAT_SIGNS.items(), *RESPONSES_SIGNS.items(), ("migrate-ignore", "")]
