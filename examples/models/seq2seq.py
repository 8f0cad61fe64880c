"""An LSTM encoder and a decoder with attention, which learn to reverse a sequence."""

from typing import Any, Generic, TypeAlias

from typing_extensions import TypeVar

import typedtensor as tt
from typedtensor import Dim, FloatTensor2D, FloatTensor3D, LongTensor1D, LongTensor2D, nn
from typedtensor.nn import functional as F

B = TypeVar("B")  # sequences in a batch
S = TypeVar("S")  # tokens in a source
T = TypeVar("T")  # tokens in a target
D = TypeVar("D")  # features of a query
V = TypeVar("V", default=Any)  # tokens in the vocabulary
E = TypeVar("E", default=Any)  # features of a token
H = TypeVar("H", default=Any)  # features of a hidden state

START = 0

Hidden: TypeAlias = FloatTensor2D[B, H]


@tt.checked
class Encoder(nn.Module, Generic[V, E, H]):
    def __init__(self, vocabulary: Dim[V], embedding: Dim[E], hidden: Dim[H]) -> None:
        super().__init__()
        self.embed = nn.Embedding(vocabulary, embedding)
        self.lstm = nn.LSTM(embedding, hidden, batch_first=True, bidirectional=True)
        self.narrow = nn.Linear(2 * hidden, hidden)

    def forward(
        self, source: LongTensor2D[B, S]
    ) -> tuple[FloatTensor3D[B, S, H], Hidden[B, H], Hidden[B, H]]:
        outputs, (h, c) = self.lstm(self.embed(source))
        return self.narrow(outputs), h.sum(dim=0), c.sum(dim=0)


@tt.checked
def attend(query: Hidden[B, D], memory: FloatTensor3D[B, S, D]) -> Hidden[B, D]:
    weights = tt.bmm(query.unsqueeze(1), memory.transpose(1, 2)).softmax(dim=-1)
    return tt.bmm(weights, memory).squeeze(1)


@tt.checked
class Decoder(nn.Module, Generic[V, E, H]):
    def __init__(self, vocabulary: Dim[V], embedding: Dim[E], hidden: Dim[H]) -> None:
        super().__init__()
        self.embed = nn.Embedding(vocabulary, embedding)
        self.cell = nn.LSTMCell(embedding, hidden)
        self.out = nn.Linear(2 * hidden, vocabulary)

    def forward(
        self, token: LongTensor1D[B], h: Hidden[B, H], c: Hidden[B, H], memory: FloatTensor3D[B, S, H]
    ) -> tuple[FloatTensor2D[B, V], Hidden[B, H], Hidden[B, H]]:
        h, c = self.cell(self.embed(token), (h, c))
        return self.out(tt.cat([h, attend(h, memory)], dim=1)), h, c


@tt.checked
class Seq2Seq(nn.Module, Generic[V, E, H]):
    def __init__(self, vocabulary: Dim[V], embedding: Dim[E], hidden: Dim[H]) -> None:
        super().__init__()
        self.encoder = Encoder(vocabulary, embedding, hidden)
        self.decoder = Decoder(vocabulary, embedding, hidden)

    def forward(
        self, source: LongTensor2D[B, S], length: Dim[T], target: LongTensor2D[B, T] | None = None
    ) -> FloatTensor3D[B, T, V]:
        """The decoder reads the target if there is one, and otherwise its own guesses."""
        memory, h, c = self.encoder(source)
        token = tt.full((source.size(0),), START, dtype=tt.long, device=source.device)
        outputs = []
        for step in range(length):
            logits, h, c = self.decoder(token, h, c, memory)
            outputs.append(logits)
            token = logits.argmax(dim=1) if target is None else target[:, step]
        return tt.stack(outputs, dim=1)


def main(steps: int = 120) -> float:
    tt.manual_seed(0)
    model = Seq2Seq(vocabulary=9, embedding=11, hidden=24)
    optimizer = tt.optim.Adam(model.parameters(), lr=0.02)
    for _ in range(steps):
        source = tt.randint(1, 9, (32, 5))
        target = source.flip(1)
        loss = F.cross_entropy(model(source, 5, target).transpose(1, 2), target)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()

    source = tt.randint(1, 9, (100, 5))
    return (model(source, 5).argmax(dim=2) == source.flip(1)).float().mean().item()


if __name__ == "__main__":
    print(f"tokens reversed correctly: {main():.1%}")
