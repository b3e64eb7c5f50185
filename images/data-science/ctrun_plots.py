"""Makes `plt.show()` save each open figure as a PNG, since a sandbox has no screen.

ctrun/data-science loads this into every interpreter. It is also the first part of the boot script,
which brings it to other images. A backend would not do: programs often choose Agg by name.
"""

import io
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any


def save_figure(figure: "Any") -> None:
    image = io.BytesIO()  # A figure that fails to draw leaves no empty file.
    figure.savefig(image, format="png")
    number = 1
    while True:
        try:
            with open(f"figure-{number}.png", "xb") as file:
                file.write(image.getvalue())
            return
        except FileExistsError:
            number += 1


def replace_show(pyplot: "Any") -> None:
    def show(block: "bool | None" = None, **_options: object) -> None:
        """Save each open figure as figure-N.png, and close it unless `block` is false."""
        managers = pyplot._pylab_helpers.Gcf.figs  # plt.figure(N) would change the current one.
        for number in sorted(managers):
            save_figure(managers[number].canvas.figure)
        if block is not False:
            pyplot.close("all")

    def show_figure(figure: "Any", warn: bool = True) -> None:
        """Save the figure as figure-N.png."""
        save_figure(figure)

    pyplot.show = show
    pyplot.Figure.show = show_figure


class PyplotWatcher:
    """An import hook that finds nothing of its own, and leaves once pyplot is loaded."""

    def find_spec(self, name: str, path: "Any", _target: object = None) -> "ModuleSpec | None":
        if name != "matplotlib.pyplot":
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        if spec is None:
            return None

        def exec_module(module: object) -> None:
            del spec.loader.exec_module
            spec.loader.exec_module(module)
            replace_show(module)
            sys.meta_path.remove(self)

        spec.loader.exec_module = exec_module
        return spec  # type: ignore[no-any-return]


def save_shown_figures() -> None:
    watched = any(type(finder).__name__ == "PyplotWatcher" for finder in sys.meta_path)
    if not watched and "matplotlib.pyplot" not in sys.modules:
        sys.meta_path.insert(0, PyplotWatcher())
