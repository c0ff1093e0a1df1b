# bpy is built for Python 3.11 and 3.13 only. If neither is here, uv fetches one.
PYTHON ?= $(shell for p in python3.11 python3.13 python3 python; do \
	$$p -c 'import sys; sys.exit(sys.version_info[:2] not in ((3, 11), (3, 13)))' 2>/dev/null \
	&& echo $$p && break; done)
BLENDER ?= blender
ACTIONS ?= 10000
RUN = .venv/bin/python

.PHONY: demo test corpus zip test-blender test-window test-jobs stress lint benchmark docs

demo: .venv/ready
	$(RUN) examples/demo.py build/demo

test: .venv/ready
	$(RUN) -m pytest -q

# PART=quick is what CI runs.
corpus: .venv/ready .venv/judges
	$(RUN) -m pytest -q tests/corpus -m "$(PART)"

.venv/judges: .venv/ready
	$(RUN) -m pip install -q -e ".[blender,corpus]"
	npm install --silent --no-save --prefix .venv gltf-validator@2.0.0-dev.3.10
	touch $@

zip: .venv/ready
	$(RUN) scripts/build_zip.py

test-blender: zip
	$(RUN) tests/real_blender.py background "$(BLENDER)"

test-window: zip
	$(RUN) tests/real_blender.py window "$(BLENDER)"

test-jobs: zip
	$(RUN) tests/real_blender.py jobs "$(BLENDER)"

stress: zip
	$(RUN) tests/stress.py -- $(ACTIONS) > /dev/null
	$(RUN) tests/real_blender.py stress "$(BLENDER)" $(ACTIONS) > /dev/null

benchmark: .venv/ready
	$(RUN) -m pip install -q -e ".[blender,benchmark]"
	$(RUN) benchmarks/run.py

docs: .venv/ready
	$(RUN) scripts/make_docs.py

# mypy takes a package's name from its folder, and a clone can have any name.
lint: .venv-lint/ready
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	ln -sfn .. .venv-lint/facetry
	cd .venv-lint && bin/mypy --config-file ../pyproject.toml -m facetry -m facetry.__main__ \
		-p facetry.core -p facetry.addon -p facetry.operators -p facetry.panels

.venv/ready: pyproject.toml
ifeq ($(PYTHON),)
	python3 -m venv .venv-uv && .venv-uv/bin/pip install -q uv
	.venv-uv/bin/uv venv --seed --allow-existing --python 3.11 .venv
else
	$(PYTHON) -m venv .venv
endif
	$(RUN) -m pip install -q -e ".[blender,test]"
	@$(RUN) -c "import bpy" || { echo "bpy cannot start: see 'On a bare server' in README.md"; exit 1; }
	touch $@

# The stubs of bpy cannot share an environment with bpy itself.
.venv-lint/ready: pyproject.toml
	$(or $(PYTHON),python3) -m venv .venv-lint
	.venv-lint/bin/pip install -q ".[lint]"
	.venv-lint/bin/pip uninstall -q -y facetry
	touch $@
