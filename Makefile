PYTHON ?= python3
VENV ?= .venv
WORKERS ?= 3
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: demo test lint install lock

demo: $(INSTALLED)
	@$(BIN)/dlocrl demo

# One worker more than two cores need, since the tests of a live Airflow mostly wait. Tests start hundreds of
# processes, which would each compile the sources again where bytecode is switched off.
test: $(INSTALLED)
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses $(WORKERS) $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

install: $(INSTALLED)

$(INSTALLED): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	@echo "Installing into $(VENV). The first time, this takes a few minutes." >&2
	@test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	@$(BIN)/pip install --quiet --requirement requirements.lock
	@$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

# Resolves pyproject.toml afresh. Which build of torch suits a machine, and its CUDA libraries, is left to pip.
lock:
	$(PYTHON) -m venv --clear build/lock
	build/lock/bin/pip install --quiet '.[cluster,dev]'
	build/lock/bin/pip list --format=freeze --exclude dlocrl --exclude pip > build/lock/frozen
	sed -E 's/\+.*//; /^(nvidia-|cuda-|triton=)/d' build/lock/frozen > requirements.lock

# The cluster's secrets, which docker-compose.yml reads.
.env:
	@umask 077; $(PYTHON) -c 'import base64, os, secrets; \
	print(*(f"{name}={secrets.token_hex(32)}" for name in ("POSTGRES_PASSWORD", "REDIS_PASSWORD", "JWT_SECRET", "API_SECRET_KEY", "DLOCRL_ADMIN_PASSWORD")), \
	f"FERNET_KEY={base64.urlsafe_b64encode(os.urandom(32)).decode()}", f"DLOCRL_UID={os.getuid() or 50000}", sep="\n")' > $@
