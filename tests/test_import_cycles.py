"""Imports inside functions and under TYPE_CHECKING count too."""

import grimp


def test_no_modules_or_subpackages_import_one_another():
    graph = grimp.build_graph("gambench", cache_dir=None)
    packages = [name for name in graph.modules if graph.find_children(name)]
    cycles = {name: graph.nominate_cycle_breakers(name) for name in packages}
    assert {name: imports for name, imports in cycles.items() if imports} == {}
