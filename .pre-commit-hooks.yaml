# A flow spans files, so each hook takes all staged files in one process. A name with no suffix may be a script's.
- id: migrate-check
  name: migrate check
  description: Report Chat Completions use and mistakes in Responses code.
  entry: migrate check --no-advice
  language: python
  files: &files |
    (?xi)
      \.(py|pyw|ipynb|cgi|fcgi|wsgi|command|\d+)$
      | (^|/)[^/.]+$
      | (^|/)pyproject\.toml$
      | (requirements|constraints)[^/]*\.(txt|in|pip)$
      | (^|/)requirements/[^/]+\.(txt|in|pip)$
  require_serial: true

- id: migrate-fix
  name: migrate fix
  description: Rewrite Chat Completions calls for the Responses API.
  entry: migrate fix
  language: python
  files: *files
  require_serial: true
