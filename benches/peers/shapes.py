"""The shapes that the kernel is tuned on, which benches/kernel.rs also has."""

from .networks import Shape

SHAPES = [
    Shape((8, 17, 1), "sigmoid", "sigmoid", "squared-error", 1_030),
    Shape((11, 14, 1), "sigmoid", "sigmoid", "squared-error", 4_898),
    Shape((4, 14, 1), "sigmoid", "sigmoid", "squared-error", 9_568),
    Shape((16, 45, 1), "sigmoid", "sigmoid", "squared-error", 43_824),
    Shape((30, 16, 10, 15, 2), "two-slope", "linear", "mae-over-f1", 341),
    Shape((19, 10, 13, 5), "two-slope", "linear", "mae-over-f1", 7_776),
    Shape((97, 37, 100, 2), "two-slope", "linear", "mae-over-f1", 18_097),
]
