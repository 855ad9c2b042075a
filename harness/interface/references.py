"""The publications behind the core's own methods. Plugins cite theirs themselves."""

from .descriptions import Reference

BENJAMINI_HOCHBERG = Reference(
    ["Benjamini, Yoav", "Hochberg, Yosef"],
    1995,
    "Controlling the false discovery rate: a practical and powerful approach to multiple testing",
)
NADEAU_BENGIO = Reference(["Nadeau, Claude", "Bengio, Yoshua"], 2003, "Inference for the generalization error")
SCIKIT_LEARN = Reference(["Pedregosa, F.", "others"], 2011, "Scikit-learn: machine learning in Python")
