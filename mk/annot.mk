# annot disassembles everything but x86 with Capstone.
PACKAGES += capstone
