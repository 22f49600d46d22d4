"""What the site, its tests and ``open_lessons.py`` share."""
