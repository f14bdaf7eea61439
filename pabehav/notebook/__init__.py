"""Short texts, tables and plots of the public objects, for a prompt or a notebook."""

from pabehav.notebook.frames import frame
from pabehav.notebook.pages import PlotPage, page
from pabehav.notebook.summaries import summary

__all__ = ["PlotPage", "frame", "page", "summary"]
