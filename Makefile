PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
LOCAL := .venv/local
STORES := .venv/stores
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

# Without compiled files, every process that a test starts would compile its libraries anew.
unexport PYTHONDONTWRITEBYTECODE

# The workers fill the processors, so the arithmetic's own threads would only wait for each other.
# Each worker takes one test at a time, and tests/conftest.py puts the long ones first.
PYTEST := OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest --dist load --maxschedchunk 1

.PHONY: demo test test-fast test-local drill fuzz lint bench schema docs requirements

demo: $(READY)
	$(BIN)/ragjury demo

# Three workers keep two cores busy, since many tests wait for a server or a browser.
test: $(READY) $(STORES)/.ready
	$(PYTEST) -n 3

# The quick loop: every package, on SQLite, without the browser and the slow tests.
test-fast: $(READY)
	$(PYTEST) -n 2 -m "not (browser or postgres or slow)"

# With the local extra, which gets an environment of its own: beside it, LangChain loads slowly.
test-local: $(LOCAL)/.ready
	$(LOCAL)/bin/python -m pytest tests/local

# The fault drill of the tests, for five minutes on each database.
drill: $(READY)
	$(BIN)/python -m tests.support.drill 300

# The tests of the parsers, on a hundred times as many inputs, and on new ones each time.
fuzz: $(READY)
	$(PYTEST) -n 2 --hypothesis-profile long tests/fuzz

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m benchmarks.summary
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.memory 100000 --formats
	$(BIN)/python -m benchmarks.annotation
	$(BIN)/python -m benchmarks.llm_judges
	$(BIN)/python -m benchmarks.diagnostics
	$(if $(PGVECTOR_BIN),$(BIN)/python -m benchmarks.vector_stores)
	$(BIN)/python -m benchmarks.bloat
	$(BIN)/python -m benchmarks.large_file
	$(BIN)/python -m benchmarks.annotation_under_load
	$(BIN)/python -m benchmarks.many_runs
	$(BIN)/python -m benchmarks.waiting
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.erasure
	$(BIN)/python -m benchmarks.coverage
	$(BIN)/python -m benchmarks.blends $(RAGJURY_PUBLIC_DATA)
	$(BIN)/python -m benchmarks.verdicts $(RAGJURY_PUBLIC_DATA)
ifdef RAGJURY_PUBLIC_DATA
	$(BIN)/python -m benchmarks.evouna $(RAGJURY_PUBLIC_DATA)
	$(BIN)/python -m benchmarks.peoples_verdict $(RAGJURY_PUBLIC_DATA)
	$(BIN)/python -m benchmarks.safety $(RAGJURY_PUBLIC_DATA)
	$(BIN)/python -m benchmarks.drift $(RAGJURY_PUBLIC_DATA)
	$(BIN)/python -m benchmarks.corpus $(RAGJURY_PUBLIC_DATA)
	$(BIN)/python -m benchmarks.korean $(RAGJURY_PUBLIC_DATA)
	$(BIN)/python -m benchmarks.themes $(RAGJURY_PUBLIC_DATA)
	$(BIN)/python -m benchmarks.grounding $(RAGJURY_PUBLIC_DATA)
	$(BIN)/python -m benchmarks.grounding_threshold $(RAGJURY_PUBLIC_DATA)
endif

# Rewrites the script that makes a new SQLite store.
schema: $(READY)
	$(BIN)/python -m tests.store.sqlite_schema

# Rewrites the generated pages under docs/.
docs: $(READY)
	$(BIN)/python -m tests.generated_docs

# Pins what pyproject.toml asks for.
requirements: $(BIN)/uv
	$(COMPILE) pyproject.toml -o requirements.txt
	$(COMPILE) --group dev -c requirements.txt -o requirements-dev.txt

# uv installs the stack in seconds; pip takes minutes.
$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "RagJury needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

$(READY): pyproject.toml requirements.txt requirements-dev.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -r requirements.txt -r requirements-dev.txt -e .
	touch $@

# Makes an environment that sees the main one's packages, behind its own.
define extend_main_environment
$(PYTHON) -m venv --without-pip $(@D)
$(BIN)/python -c 'import site; print(f"import site; site.addsitedir({site.getsitepackages()[0]!r})")' \
	> "$$($(@D)/bin/python -c 'import site; print(site.getsitepackages()[0])')/main.pth"
endef

$(STORES)/.ready: requirements-stores.txt | $(READY)
	$(extend_main_environment)
	$(BIN)/uv pip install --quiet --python $(STORES)/bin/python --no-deps -r requirements-stores.txt
	touch $@

$(LOCAL)/.ready: requirements-local.txt | $(READY)
	$(extend_main_environment)
	$(LOCAL)/bin/python -m pip install --quiet --no-compile --disable-pip-version-check -r requirements-local.txt
	touch $@
