"""The long start that a run's calls share."""

import uuid
from dataclasses import dataclass, field
from itertools import cycle, islice

# Plain sentences, since a model may refuse gibberish. Each word is at least one token.
_SENTENCES = """
The north room holds the old maps and the books about the sea.
A blue box on the top shelf has the letters from last year.
The key to the small desk is kept in a jar by the door.
Each morning the clerk opens the windows and counts the chairs.
The lamp in the hall is left on until the last guest has gone.
"""


@dataclass(frozen=True)
class Start:
    words: int
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def text(self) -> str:
        """It opens with its id, so no cache can hold it before its first call."""
        return f"Inventory {self.id}. " + " ".join(islice(cycle(_SENTENCES.split()), self.words))
