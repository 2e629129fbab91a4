"""The two networks. Each gives an SNR for every format, and the one for the format that is named counts."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from analyzer.modulation import FORMATS
from analyzer.render import GREY_SIZE, HISTOGRAM_BINS

_SNR_MIDDLE_DB, _SNR_SPREAD_DB = 18.0, 8.0


def _dense(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.SiLU())]
    return nn.Sequential(*layers[:-1])


def _size_feature(symbol_count: Tensor) -> Tensor:
    """How grainy the view is; records longer than any in training count as the longest."""
    return (torch.log(symbol_count.clamp(max=70000.0)) - 9)[:, None] / 2


class Cnn(nn.Module):
    """Format and SNR from the grey picture.

    It first folds the picture by the formats' symmetry, which gives eight times the symbols a pixel, and
    keeps what the folding changed, which shows a constellation that lacks that symmetry.
    """

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs, size, stride in ((4, 24, 4, 2), (24, 40, 3, 2), (40, 48, 3, 1), (48, 48, 3, 2)):
            layers += [
                nn.Conv2d(inputs, outputs, size, stride, 1, bias=False),
                nn.BatchNorm2d(outputs),
                nn.SiLU(),
            ]
        self.convolutions = nn.Sequential(*layers, nn.Flatten())
        self.head = _dense(48 * (GREY_SIZE // 16) ** 2 + 1, 192, 128, 2 * len(FORMATS) + 1)

    @staticmethod
    def features(view: Tensor) -> Tensor:
        half = GREY_SIZE // 2
        lower = torch.cat([view[:, None, half:], view[:, None, :half].flip(2)], 1)
        quadrants = torch.cat([lower[..., half:], lower[..., :half].flip(3)], 1)
        octants = torch.cat([quadrants, quadrants.transpose(2, 3)], 1)
        mean = octants.mean(1, keepdim=True)
        lopsided = (octants - mean).abs().mean(1, keepdim=True)
        return torch.cat(
            [mean / 4, mean.sqrt() - 0.6, torch.log(mean + 0.02) / 3 + 0.6, lopsided / (mean + 0.5)], 1
        )

    def answer(self, features: Tensor, symbol_count: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.head(torch.cat([self.convolutions(features), _size_feature(symbol_count)], 1))
        return _SNR_MIDDLE_DB + _SNR_SPREAD_DB * outputs[:, : len(FORMATS)], 4 * outputs[:, len(FORMATS) :]

    def forward(self, view: Tensor, symbol_count: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = self.features(view)
        snr_db, logits = self.answer(features, symbol_count)
        return snr_db, logits.softmax(1), self.convolutions[:3](features)


class Dnn(nn.Module):
    """SNR from the amplitude histogram, which is the same with or without a carrier lock."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = _dense(2 * HISTOGRAM_BINS + 1, 192, 128, 128, len(FORMATS))

    @staticmethod
    def features(view: Tensor) -> Tensor:
        return torch.cat([view.sqrt() - 0.7, torch.log(view + 0.02) / 3 + 0.4], 1)

    def answer(self, features: Tensor, symbol_count: Tensor) -> tuple[Tensor, None]:
        return _SNR_MIDDLE_DB + _SNR_SPREAD_DB * self.layers(
            torch.cat([features, _size_feature(symbol_count)], 1)
        ), None

    def forward(self, view: Tensor, symbol_count: Tensor) -> Tensor:
        return self.answer(self.features(view), symbol_count)[0]
