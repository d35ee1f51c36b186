# MiniDebugInfo is compressed with xz. libdebuginfod is loaded at run time, and only if it is wanted.

PACKAGES += liblzma
EXTRA_LIBS += -ldl
