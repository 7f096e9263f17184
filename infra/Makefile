# `sam build` runs these, from the repository's root.
.PHONY: build-Function build-UpkeepFunction

build-Function build-UpkeepFunction:
ifdef HARK_PYTHON
	"$(HARK_PYTHON)" -m infra.package "$(ARTIFACTS_DIR)"
else
	$(MAKE) -f Makefile .venv/.hark
	.venv/bin/python -m infra.package "$(ARTIFACTS_DIR)"
endif
