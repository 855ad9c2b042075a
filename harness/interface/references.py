"""The publications behind the core's own methods. Plugins cite theirs themselves."""

from .descriptions import Reference

BENJAMINI_HOCHBERG = Reference(
    ["Benjamini, Y.", "Hochberg, Y."], 1995,
    "Controlling the false discovery rate: a practical and powerful approach to multiple testing",
    "Journal of the Royal Statistical Society, Series B", "57", "289-300", "10.1111/j.2517-6161.1995.tb02031.x",
)  # fmt: skip
FREEDMAN_LANE = Reference(
    ["Freedman, D.", "Lane, D."], 1983,
    "A nonstochastic interpretation of reported significance levels",
    "Journal of Business & Economic Statistics", "1", "292-298", "10.1080/07350015.1983.10509354",
)  # fmt: skip
HAUFE = Reference(
    ["Haufe, S.", "Meinecke, F.", "Görgen, K.", "Dähne, S.", "Haynes, J.-D.", "Blankertz, B.", "Bießmann, F."], 2014,
    "On the interpretation of weight vectors of linear models in multivariate neuroimaging",
    "NeuroImage", "87", "96-110", "10.1016/j.neuroimage.2013.10.067",
)  # fmt: skip
HOLM = Reference(
    ["Holm, S."], 1979,
    "A simple sequentially rejective multiple test procedure",
    "Scandinavian Journal of Statistics", "6", "65-70",
)  # fmt: skip
HORD = Reference(
    ["Ilievski, I.", "Akhtar, T.", "Feng, J.", "Shoemaker, C. A."], 2017,
    "Efficient hyperparameter optimization of deep learning algorithms using deterministic RBF surrogates",
    "Proceedings of the Thirty-First AAAI Conference on Artificial Intelligence", pages="822-829",
)  # fmt: skip
NADEAU_BENGIO = Reference(
    ["Nadeau, C.", "Bengio, Y."], 2003,
    "Inference for the generalization error",
    "Machine Learning", "52", "239-281", "10.1023/A:1024068626366",
)  # fmt: skip
NUMPY = Reference(
    ["Harris, C. R.", "Millman, K. J.", "van der Walt, S. J.", "others"], 2020,
    "Array programming with NumPy",
    "Nature", "585", "357-362", "10.1038/s41586-020-2649-2",
)  # fmt: skip
OPTUNA = Reference(
    ["Akiba, T.", "Sano, S.", "Yanase, T.", "Ohta, T.", "Koyama, M."], 2019,
    "Optuna: a next-generation hyperparameter optimization framework",
    "The 25th ACM SIGKDD International Conference on Knowledge Discovery & Data Mining", pages="2623-2631",
)  # fmt: skip
SCHUIRMANN = Reference(
    ["Schuirmann, D. J."], 1987,
    "A comparison of the two one-sided tests procedure and the power approach for assessing the equivalence of average "
    "bioavailability",
    "Journal of Pharmacokinetics and Biopharmaceutics", "15", "657-680", "10.1007/BF01068419",
)  # fmt: skip
SCIKIT_LEARN = Reference(
    ["Pedregosa, F.", "Varoquaux, G.", "Gramfort, A.", "others"], 2011,
    "Scikit-learn: machine learning in Python",
    "Journal of Machine Learning Research", "12", "2825-2830",
)  # fmt: skip
SCIPY = Reference(
    ["Virtanen, P.", "Gommers, R.", "Oliphant, T. E.", "others"], 2020,
    "SciPy 1.0: fundamental algorithms for scientific computing in Python",
    "Nature Methods", "17", "261-272", "10.1038/s41592-019-0686-2",
)  # fmt: skip
SIMES = Reference(
    ["Simes, R. J."], 1986,
    "An improved Bonferroni procedure for multiple tests of significance",
    "Biometrika", "73", "751-754", "10.1093/biomet/73.3.751",
)  # fmt: skip
TPE = Reference(
    ["Bergstra, J.", "Bardenet, R.", "Bengio, Y.", "Kégl, B."], 2011,
    "Algorithms for hyper-parameter optimization",
    "Advances in Neural Information Processing Systems", "24",
)  # fmt: skip

CORE_REFERENCES = tuple(one for one in list(globals().values()) if isinstance(one, Reference))
