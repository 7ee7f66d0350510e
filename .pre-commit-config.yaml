# The checks of `make lint`, from the checkout's own environment, so that both always agree.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and import-linter
        entry: make lint
        language: system
        files: \.(py|toml|cfg)$
        pass_filenames: false
