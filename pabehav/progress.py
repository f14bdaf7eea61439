"""Progress bars for long work."""

from functools import partial

from tqdm import tqdm

# track(items, label): a bar on standard error, shown only on a terminal and only once the work proves slow
track = partial(tqdm, disable=None, leave=False, delay=0.5)
