# The only target that installs anything. The packages are listed in deps/.

deps:
	@scripts/install-packages deps/build.txt deps/test.txt $(DEPS)
