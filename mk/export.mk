# rec-export.

PACKAGES += zlib

$(BUILD)/obj/lib/export/flamegraph.o: lib/export/flamegraph.js
