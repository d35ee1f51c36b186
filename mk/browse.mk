# histo-browse draws with ncurses.

PACKAGES += ncursesw
