"""What the public objects offer a prompt or a notebook. The work is done in `notebook`, which is loaded when asked."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

    from pabehav.notebook import PlotPage


class Displayed:
    """A dataclass that derives from it needs `repr=False`."""

    def __repr__(self) -> str:
        from pabehav import notebook

        return notebook.summary(self).text()

    def _repr_html_(self) -> str:
        from pabehav import notebook

        return notebook.summary(self).html()

    def to_pandas(self) -> "pd.DataFrame":
        """Its values as a table. A column's name ends in its unit, as in `freq_hz` and `pout_dbm`.

        docs/python.md says what a row stands for.

        Example:
            >>> data.sweep.to_pandas().to_csv("sweep.csv", index=False)
        """
        from pabehav import notebook

        return notebook.frame(self)


class Plotted(Displayed):
    def plot(self) -> "PlotPage":
        """Its plots, as the reports draw them. A notebook shows them, and `save` writes them as one HTML file.

        Example:
            >>> model.plot().save("plots.html")
        """
        from pabehav import notebook

        return notebook.page(self)


class Columns(dict[str, np.ndarray]):
    """Arrays of one shape, by name."""

    def to_pandas(self) -> "pd.DataFrame":
        """A table with a row for each point.

        Example:
            >>> model.predict("2.4GHz", 85, range(-20, 21)).to_pandas()
        """
        from pabehav import notebook

        return notebook.frame(self)
