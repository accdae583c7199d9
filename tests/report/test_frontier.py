"""In the frontier figure, no mark hides the leader or passes for a ringed one."""

import pytest
from matplotlib.colors import to_hex

import bpetools
from bpetools.report import plots
from bpetools.report.theme import styled
from tests.report.held_back import config_of, write_text

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """On this text, neither of the digit policies makes much difference."""
    folder = tmp_path_factory.mktemp("frontier")
    write_text(folder)
    config = config_of(folder, "bpe", sizes=[270, 500])
    config["sweep"] |= {"algorithm": ["parity", "bpe"], "digits": ["pattern", "right3", "single"]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plots, "_FIGURES", {"frontier": plots._FIGURES["frontier"]})
        return bpetools.run(config, folder / "out", work=folder / "work")


def test_the_leader_is_on_top_and_each_ring_has_its_own_colour(results):
    view = results.view()
    with styled():
        plot = plots.frontier.frontier(view)
    (figure,) = plot.pages
    legend = figure.legends[0]
    entries = zip(legend.get_texts(), legend.legend_handles, strict=True)
    colours = {text.get_text(): to_hex(handle.get_color()) for text, handle in entries}
    scope = view.rankings.scopes[0]

    def mark_of(name):
        point = [view.rankings.value(name, figure) for figure in (scope.cost, scope.evenness)]
        return colours[view.tokenizers[name]["run"]], [point]

    lines = sorted(figure.axes[0].lines, key=lambda line: line.get_zorder())
    drawn = [(to_hex(line.get_color()), line.get_xydata().tolist()) for line in lines]
    assert view.leader != view.finalists[-1] and drawn[-1] == mark_of(view.leader)
    rings = [mark for mark, line in zip(drawn, lines, strict=True) if line.get_markersize() == 10]
    assert sorted(rings) == sorted(map(mark_of, view.frontier(scope, view.drawn)))
    assert f"{view.leader} overlaps " in plot.caption
    assert figure.get_supxlabel().startswith("Some marks overlap")


def test_the_page_says_which_marks_overlap(results, visit):
    page = visit(results.folder / "report.html")
    assert f"{results.view().leader} overlaps " in page.text_content("#figure-frontier")
