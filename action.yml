name: cct
description: Check that a pull request's work has passed review, or review it now
branding:
  icon: check-circle
  color: green

inputs:
  command:
    description: "`verify` checks the committed artifacts and calls no model; `review` asks a model"
    default: verify
  base:
    description: What the work will be merged into; by default the pull request's base branch
    default: ""
  require:
    description: For verify, reject any changed file that no passed review covers
    default: "false"
  allow-approved:
    description: For verify, accept work that a person approved without a PASS
    default: "false"
  preset:
    description: For review, the provider's preset, such as deepseek; pass its key in the step's `env`
    default: ""
  model:
    description: For review, a model other than the preset's
    default: ""
  base-url:
    description: For review, a server other than the preset's
    default: ""
  request:
    description: For review, what the change is meant to do
    default: ""
  comment:
    description: "For review, post the result on the pull request; needs `pull-requests: write`"
    default: "false"
  token:
    description: The token with which `comment` posts
    default: ${{ github.token }}
  version:
    description: The release to download, such as 0.1.0; by default the version of the action's own commit
    default: ""
  release-url:
    description: The URL of a mirror's directory that holds the release's files; overrides `version`
    default: ""
  sha256:
    description: The archive's expected SHA-256 sum; by default the one in the release's SHA256SUMS
    default: ""

runs:
  using: composite
  steps:
    - name: Install cct
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        VERSION: ${{ inputs.version }}
        RELEASE_URL: ${{ inputs.release-url }}
        CCT_SHA256: ${{ inputs.sha256 }}
      run: |
        version=${VERSION:-$(awk -F '"' '/^version = / { print $2; exit }' "$GITHUB_ACTION_PATH/Cargo.toml")}
        repository_url=$GITHUB_SERVER_URL/${ACTION_REPOSITORY:-$GITHUB_REPOSITORY}
        export CCT_RELEASE_URL=${RELEASE_URL:-$repository_url/releases/download/v${version#v}}
        export CCT_INSTALL_DIR=$RUNNER_TEMP/cct-bin
        sh "$GITHUB_ACTION_PATH/packaging/install.sh" >/dev/null
        echo "$CCT_INSTALL_DIR" >>"$GITHUB_PATH"
    - name: Run cct
      shell: bash
      # Inputs go through the environment, so that none is ever read as shell.
      env:
        COMMAND: ${{ inputs.command }}
        BASE: ${{ inputs.base }}
        REQUIRE: ${{ inputs.require }}
        ALLOW_APPROVED: ${{ inputs.allow-approved }}
        PRESET: ${{ inputs.preset }}
        MODEL: ${{ inputs.model }}
        BASE_URL: ${{ inputs.base-url }}
        REQUEST: ${{ inputs.request }}
        COMMENT: ${{ inputs.comment }}
        COMMENT_TOKEN: ${{ inputs.token }}
      run: |
        comment_token=$COMMENT_TOKEN
        unset COMMENT_TOKEN
        base=${BASE:-${GITHUB_BASE_REF:+origin/$GITHUB_BASE_REF}}
        flags=(--format github ${base:+"--base=$base"})
        case $COMMAND in
          verify)
            if [ "$REQUIRE" = true ]; then flags+=(--require); fi
            if [ "$ALLOW_APPROVED" = true ]; then flags+=(--allow-approved); fi
            cct verify "${flags[@]}"
            ;;
          review)
            CCT_PROVIDER_PROFILE=$(mktemp -d "$RUNNER_TEMP/cct-XXXXXX")/providers.toml
            export CCT_PROVIDER_PROFILE
            cct provider add ci --use ${PRESET:+"--preset=$PRESET"} ${MODEL:+"--model=$MODEL"} \
              ${BASE_URL:+"--base-url=$BASE_URL"} >/dev/null
            if [ "$COMMENT" = true ]; then
              export GITHUB_TOKEN=$comment_token
              flags+=(--comment)
            fi
            cct review "${flags[@]}" ${REQUEST:+"--request=$REQUEST"}
            ;;
          *)
            echo "::error::the input \`command\` must be verify or review"
            exit 64
            ;;
        esac
