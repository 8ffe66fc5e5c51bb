import pytest


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes a hundred times as long as the numbers do."""
    monkeypatch.setattr("gambench.render.files.write_figure", lambda figure, root: None)
    monkeypatch.setattr("gambench.render.html.figure_svg", lambda figure, salt: "")
