# Both hooks run the cct that is installed on PATH, which also holds the user's providers.
- id: cct-verify
  name: cct verify
  description: Check that the pushed commits have passed review; calls no model
  entry: cct verify
  language: system
  stages: [pre-push]
  pass_filenames: false
  always_run: true

- id: cct-review
  name: cct review
  description: Have a model review the staged change
  # Exit 66 means that nothing is staged, as when a commit only changes its message.
  entry: sh -c 'cct review --staged "$@" || test $? = 66' cct-review
  language: system
  stages: [pre-commit]
  pass_filenames: false
  # pre-commit leaves deleted files out of its list, and skips a hook whose list is empty.
  always_run: true
