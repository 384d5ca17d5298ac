"""Whether the target is there, whether it moves, and how much of a pass to believe: learned from the tracker's runs."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sftrack_ros.features.inputs import EVIDENCE, MEMORY


class Presence(nn.Module):
    """A recurrent model with one step for each pass. It sets the gains of an alpha-beta filter."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Sequential(nn.Linear(EVIDENCE, MEMORY), nn.ReLU())
        self.recurrence = nn.GRU(MEMORY, MEMORY, batch_first=True)
        self.head = nn.Sequential(nn.Linear(2 * MEMORY, MEMORY), nn.ReLU())
        self.output = nn.Linear(MEMORY, 9)

    def forward(self, evidence: Tensor, motion: Tensor, memory: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """`evidence` and `motion` are batch x passes x values. `motion` holds, as changes of the last box: the
        predicted centre (2), the network's box (4), and the travel at the last velocity (2).

        Gives the logits of `present` and `moving`; the box's change and its travel at the new velocity; and the memory.
        """
        embedded = self.embedding(evidence)
        past, memory = self.recurrence(embedded, None if memory is None else memory[None])
        logits, gains = self.output(self.head(torch.cat([embedded, past], 2))).split([2, 7], 2)
        gains = F.softplus(
            1.02 * gains.sigmoid() - 0.02, 100
        )  # as good as 0 at its end, or noise would walk a box away
        trust, centre_gain, size_gain, kept, speed_gain = gains.split([1, 2, 2, 1, 1], 2)
        predicted, centre, size, travel = motion.split(2, 2)
        step = trust * predicted + centre_gain * (centre - trust * predicted)
        return logits, torch.cat([step, size_gain * size, kept * travel + speed_gain * step], 2), memory[0]
