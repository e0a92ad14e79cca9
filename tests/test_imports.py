"""import-linter compares siblings, so it misses a cycle through a package's own __init__."""

from graphlib import TopologicalSorter

import grimp

PACKAGES = "hypocaust", "hypocaust_firmware", "hypocaust_grafana", "hypocaust_hil"


def test_no_file_imports_itself_by_way_of_others():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 400
