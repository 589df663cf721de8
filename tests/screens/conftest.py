import pytest

from support.made_result import server_result
from support.made_shop import shop_result
from support.screen import Screen


@pytest.fixture
def screen(hv):
    """screen("view", path, columns=200, LANG="C") starts the program. It must end well."""
    opened = []

    def open_screen(*arguments, **options):
        opened.append(Screen(hv, *arguments, **options))
        return opened[-1]

    yield open_screen
    for each in opened:
        if not each.script.closed:
            each.finish()


@pytest.fixture
def server(hv):
    """The path of a result whose figures are known: see server_result()."""
    return server_result().save(hv.folder / "server.hv")


@pytest.fixture
def shop(hv):
    """The same, with something for every view: see shop_result()."""
    return shop_result(hv.folder)
