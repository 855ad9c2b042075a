"""The publications that the built-in plugins cite."""

from harness import Reference

ABIDE = Reference(
    ["Di Martino, A.", "Yan, C.-G.", "Li, Q.", "others"], 2014,
    "The autism brain imaging data exchange: towards a large-scale evaluation of the intrinsic brain architecture in "
    "autism",
    "Molecular Psychiatry", "19", "659-667", "10.1038/mp.2013.78",
)  # fmt: skip
ALFARO_ALMAGRO = Reference(
    ["Alfaro-Almagro, F.", "Jenkinson, M.", "Bangerter, N. K.", "others"], 2018,
    "Image processing and quality control for the first 10,000 brain imaging datasets from UK Biobank",
    "NeuroImage", "166", "400-424", "10.1016/j.neuroimage.2017.10.034",
)  # fmt: skip
BIDS = Reference(
    ["Gorgolewski, K. J.", "Auer, T.", "Calhoun, V. D.", "others"], 2016,
    "The brain imaging data structure, a format for organizing and describing outputs of neuroimaging experiments",
    "Scientific Data", "3", "160044", "10.1038/sdata.2016.44",
)  # fmt: skip
BREIMAN = Reference(
    ["Breiman, L."], 1996,
    "Stacked regressions",
    "Machine Learning", "24", "49-64", "10.1007/BF00117832",
)  # fmt: skip
DADI = Reference(
    ["Dadi, K.", "Rahim, M.", "Abraham, A.", "Chyzhyk, D.", "Milham, M.", "Thirion, B.", "Varoquaux, G."], 2019,
    "Benchmarking functional connectome-based predictive models for resting-state fMRI",
    "NeuroImage", "192", "115-134", "10.1016/j.neuroimage.2019.02.062",
)  # fmt: skip
FORTIN = Reference(
    ["Fortin, J.-P.", "Cullen, N.", "Sheline, Y. I.", "others"], 2018,
    "Harmonization of cortical thickness measurements across scanners and sites",
    "NeuroImage", "167", "104-120", "10.1016/j.neuroimage.2017.11.024",
)  # fmt: skip
HCP = Reference(
    ["Van Essen, D. C.", "Smith, S. M.", "Barch, D. M.", "others"], 2013,
    "The WU-Minn Human Connectome Project: an overview",
    "NeuroImage", "80", "62-79", "10.1016/j.neuroimage.2013.05.041",
)  # fmt: skip
HE = Reference(
    ["He, T.", "Kong, R.", "Holmes, A. J.", "Nguyen, M.", "Sabuncu, M. R.", "Eickhoff, S. B.", "Bzdok, D.", "Feng, J.",
     "Yeo, B. T. T."], 2020,
    "Deep neural networks and kernel regression achieve comparable accuracies for functional connectivity prediction "
    "of behavior and demographics",
    "NeuroImage", "206", "116276", "10.1016/j.neuroimage.2019.116276",
)  # fmt: skip
JOHNSON = Reference(
    ["Johnson, W. E.", "Li, C.", "Rabinovic, A."], 2007,
    "Adjusting batch effects in microarray expression data using empirical Bayes methods",
    "Biostatistics", "8", "118-127", "10.1093/biostatistics/kxj037",
)  # fmt: skip
KAN = Reference(
    ["Kan, X.", "Dai, W.", "Cui, H.", "Zhang, Z.", "Guo, Y.", "Yang, C."], 2022,
    "Brain network transformer",
    "Advances in Neural Information Processing Systems", "35", "25586-25599",
)  # fmt: skip
KAWAHARA = Reference(
    ["Kawahara, J.", "Brown, C. J.", "Miller, S. P.", "Booth, B. G.", "Chau, V.", "Grunau, R. E.", "Zwicker, J. G.",
     "Hamarneh, G."], 2017,
    "BrainNetCNN: convolutional neural networks for brain networks; towards predicting neurodevelopment",
    "NeuroImage", "146", "1038-1049", "10.1016/j.neuroimage.2016.09.046",
)  # fmt: skip
MCNEMAR = Reference(
    ["McNemar, Q."], 1947,
    "Note on the sampling error of the difference between correlated proportions or percentages",
    "Psychometrika", "12", "153-157", "10.1007/BF02295996",
)  # fmt: skip
MILLER = Reference(
    ["Miller, K. L.", "Alfaro-Almagro, F.", "Bangerter, N. K.", "others"], 2016,
    "Multimodal population brain imaging in the UK Biobank prospective epidemiological study",
    "Nature Neuroscience", "19", "1523-1536", "10.1038/nn.4393",
)  # fmt: skip
PARISOT = Reference(
    ["Parisot, S.", "Ktena, S. I.", "Ferrante, E.", "Lee, M.", "Guerrero, R.", "Glocker, B.", "Rueckert, D."], 2018,
    "Disease prediction using graph convolutional networks: application to autism spectrum disorder and Alzheimer’s "
    "disease",
    "Medical Image Analysis", "48", "117-130", "10.1016/j.media.2018.06.001",
)  # fmt: skip
PCP = Reference(
    ["Craddock, C.", "Benhajali, Y.", "Chu, C.", "others"], 2013,
    "The Neuro Bureau Preprocessing Initiative: open sharing of preprocessed neuroimaging data and derivatives",
    "Neuroinformatics 2013, Stockholm", doi="10.3389/conf.fninf.2013.09.00041",
)  # fmt: skip
POPOV = Reference(
    ["Popov, P.", "Mahmood, U.", "Fu, Z.", "Yang, C.", "Calhoun, V.", "Plis, S."], 2024,
    "A simple but tough-to-beat baseline for fMRI time-series classification",
    "NeuroImage", "303", "120909", "10.1016/j.neuroimage.2024.120909",
)  # fmt: skip
SAID = Reference(
    ["Said, A.", "Bayrak, R.", "Derr, T.", "Shabbir, M.", "Moyer, D.", "Chang, C.", "Koutsoukos, X."], 2023,
    "NeuroGraph: benchmarks for graph machine learning in brain connectomics",
    "Advances in Neural Information Processing Systems", "36", "6509-6531",
)  # fmt: skip
SHEN = Reference(
    ["Shen, X.", "Finn, E. S.", "Scheinost, D.", "Rosenberg, M. D.", "Chun, M. M.", "Papademetris, X.",
     "Constable, R. T."], 2017,
    "Using connectome-based predictive modeling to predict individual behavior from brain connectivity",
    "Nature Protocols", "12", "506-518", "10.1038/nprot.2016.178",
)  # fmt: skip
STEIGER = Reference(
    ["Steiger, J. H."], 1980,
    "Tests for comparing elements of a correlation matrix",
    "Psychological Bulletin", "87", "245-251", "10.1037/0033-2909.87.2.245",
)  # fmt: skip
VAROQUAUX = Reference(
    ["Varoquaux, G.", "Baronnet, F.", "Kleinschmidt, A.", "Fillard, P.", "Thirion, B."], 2010,
    "Detection of brain functional-connectivity difference in post-stroke patients using group-level covariance "
    "modeling",
    "Medical Image Computing and Computer-Assisted Intervention (MICCAI 2010)", pages="200-208",
)  # fmt: skip
WOLPERT = Reference(
    ["Wolpert, D. H."], 1992,
    "Stacked generalization",
    "Neural Networks", "5", "241-259", "10.1016/S0893-6080(05)80023-1",
)  # fmt: skip
ZENG = Reference(
    ["Zeng, T.", "Li, H.", "Zhang, S.", "others"], 2026,
    "Spurious model comparisons are widespread in biomedical artificial intelligence",
    "bioRxiv", doi="10.64898/2026.05.17.724301",
)  # fmt: skip
