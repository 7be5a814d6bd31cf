"""Shapes that show whether tuning carries over. Never tune the kernel on them."""

from .networks import Shape

SHAPES = [
    Shape((13, 9, 3), "tanh", "linear", "cross-entropy", 107),
    Shape((64, 32, 10), "relu", "linear", "cross-entropy", 1_797),
    Shape((16, 48, 24, 26), "prelu", "linear", "cross-entropy", 12_000),
    Shape((8, 64, 64, 1), "relu", "linear", "squared-error", 20_640),
    Shape((21, 25, 11, 1), "tanh", "linear", "squared-error", 3_500),
    Shape((54, 21, 7), "two-slope", "linear", "mae-over-f1", 60_000),
    Shape((234, 18, 7, 12, 4), "prelu", "linear", "mae-over-f1", 439),
]
