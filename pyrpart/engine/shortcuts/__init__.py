"""Ways to skip work that change no tree, each with its argument. ``switches.py`` lists them."""
