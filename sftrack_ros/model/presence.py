"""Whether the target is there, and whether it moves: learned from the tracker's own runs."""

import torch
from torch import Tensor, nn

from sftrack_ros.features.inputs import EVIDENCE, MEMORY

VERDICTS = "present", "moving", "found"  # the last: that what the pass found is the target


class Presence(nn.Module):
    """A recurrent model with one step for each pass."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Sequential(nn.Linear(EVIDENCE, MEMORY), nn.ReLU())
        self.recurrence = nn.GRU(MEMORY, MEMORY, batch_first=True)
        self.head = nn.Sequential(nn.Linear(2 * MEMORY, MEMORY), nn.ReLU())
        self.output = nn.Linear(MEMORY, len(VERDICTS))
        self.dropout = nn.Dropout(0.1)  # runs are few beside their passes, and it would learn them by heart

    def forward(self, evidence: Tensor, memory: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """From batch x passes x EVIDENCE, the logits of the verdicts after each pass, and the memory after the last."""
        embedded = self.embedding(evidence)
        past, memory = self.recurrence(self.dropout(embedded), None if memory is None else memory[None])
        return self.output(self.head(self.dropout(torch.cat([embedded, past], 2)))), memory[0]
