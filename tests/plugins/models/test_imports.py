from graphlib import TopologicalSorter

import grimp


def test_the_models_modules_import_each_other_in_no_circle():
    """Imports within functions count, and so do those that are only for type checking."""
    graph = grimp.build_graph("plugins", cache_dir=None)
    modules = graph.find_descendants("plugins.models")
    imports = {module: graph.find_modules_directly_imported_by(module) & modules for module in modules}
    assert {"plugins.models.networks.layers", "plugins.models.networks.backend"} <= imports[
        "plugins.models.networks.network"
    ]
    assert set(TopologicalSorter(imports).static_order()) == modules
