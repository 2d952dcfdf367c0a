# For work on untildone itself. The hooks use the pinned tools that ./scripts/test --quick puts in .venv,
# so they download nothing. The hook that we offer to other projects is in .pre-commit-hooks.yaml.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
        require_serial: true
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^(orchestrator/|pyproject\.toml$)
        pass_filenames: false
      - id: import-rules
        name: import rules
        entry: .venv/bin/lint-imports
        language: system
        files: ^(orchestrator/|pyproject\.toml$)
        pass_filenames: false
