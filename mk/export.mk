# rec-export.

PACKAGES += zlib

$(BUILD)/obj/lib/analyze/export/flamegraph.o: lib/analyze/export/flamegraph.js
