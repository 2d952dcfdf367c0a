"""Tell from a server's token count that it cut the prompt, as Ollama does without saying so."""

import re

from untildone.core.replies import Fault

LARGER_CONTEXT = (
    "Give the model a larger context (for Ollama, start the server with "
    "OLLAMA_CONTEXT_LENGTH=64000), or choose another judge."
)
_SMALLEST_CONTEXT = 2048
# Tokenizers first split text into pieces like these, and then spend a token or more on each.
_PIECE = re.compile(r"(?:[^\w\n]|_)?[^\W\d_]+|\d{1,3}| ?(?:[^\w\s]|_)+\n*|\s+")
_MARGIN = 0.8  # for a tokenizer that splits otherwise


def fault_if_cut(prompt: str, tokens_read: int) -> Fault | None:
    """Return a fault if the model got only a part of the prompt. 0 tokens means no count."""
    pieces = len(_PIECE.findall(prompt))
    if not tokens_read or pieces < _SMALLEST_CONTEXT // 2:
        return None
    fewest = round(pieces * _MARGIN)
    if pieces > _SMALLEST_CONTEXT and tokens_read < fewest:
        message = f"the server cut the prompt: it read {tokens_read:,} of {fewest:,} or more tokens"
        return Fault("context", message, LARGER_CONTEXT)
    if _fills_a_context(tokens_read):
        # If that is chance, the next try shows it: this kind of fault is added to its prompt.
        message = f"the server seems to have cut the prompt at {tokens_read:,} tokens"
        return Fault("other", message, LARGER_CONTEXT)
    return None


def _fills_a_context(tokens: int) -> bool:
    """Whether the count is a power of two, give or take the tokens that a server keeps."""
    return any(near.bit_count() == 1 for near in range(tokens - 2, tokens + 2))
