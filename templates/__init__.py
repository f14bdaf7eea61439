"""The text of every export, as Jinja2 templates."""
