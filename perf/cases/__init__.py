"""One module per topic, each with a list of `CASES`."""

SECTIONS = {
    "KRR, CPM and tangent": ("krr_shapes", "krr", "krr_fits", "views_and_sites", "methods"),
    "Networks": ("networks", "networks_commands", "newer_networks", "networks_search", "own_networks"),
    "Whole studies": ("studies", "patterns", "python", "split_half"),
    "Commands": ("commands",),
    "Workers, growth and limits": ("running",),
    "Loading": ("loading", "datasets"),
    "Scoring and the page": ("scoring", "page", "export"),
}
"""The headings of the printed tables, and their modules."""
