"""`lint-imports` checks the layers. This checks the modules within them."""

from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_even_inside_a_function():
    graph = grimp.build_graph("distrep", exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert "distrep.cli.flags" in imports["distrep.cli.main"]  # A late import.
    TopologicalSorter(imports).prepare()  # Raises an error that names any cycle.
