# Runs benchmarks.toml, compares each pull request with its base, and publishes the leaderboard from the default branch.
#
# In the repository's settings:
#   Pages > Source            GitHub Actions
#   variable HARNESS_RUNNER   the label of your own runner, if you have one. It needs a system that setup-python
#                             supports, such as Ubuntu, or Python 3.12 already in its tool cache.
#
# HARNESS_SOURCE, below, is where pip finds connectome-harness: a git URL, a wheel or a folder. Write it between the
# quotes. A repository variable of that name overrides it, but a pull request from a fork is given no variables.
#
# Restricted data, such as HCP's or the UK Biobank's, needs a private runner and a private repository. Cached fits are
# about single subjects, and error messages in the log can name them. On GitHub's runners the fits go to GitHub's cache,
# which a pull request from a fork can read. On your own runner they stay on its disk. Only leaderboard/, which holds
# aggregates, is ever published.
name: Leaderboard

on:
  push:
    branches: [main, master]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: leaderboard-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  bench:
    runs-on: ${{ vars.HARNESS_RUNNER || 'ubuntu-latest' }}
    env:
      HARNESS_SOURCE: ${{ vars.HARNESS_SOURCE || '@SOURCE@' }}
      FROM_FORK: ${{ github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name != github.repository }}
      # Each attempt has its own, since the artifact of an earlier one stays.
      ARTIFACT: github-pages-${{ github.run_attempt }}
    outputs:
      written: ${{ steps.bench.outputs.written }}
      artifact: ${{ steps.bench.outputs.artifact }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2 # A pull request is tested as a merge, whose first parent is the base.
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Prepare
        run: |
          # A bare name would fetch a stranger's package from the index.
          if [[ "$HARNESS_SOURCE" != */* && "$HARNESS_SOURCE" != .* ]]; then
            if [[ "$FROM_FORK" == true ]]; then
              echo "::error::A pull request from a fork is given no repository variables. Write the git URL (git+https://...) or the path of connectome-harness between the quotes of HARNESS_SOURCE, in .github/workflows/leaderboard.yml."
            else
              echo "::error::Set the repository variable HARNESS_SOURCE to the git URL (git+https://...) or the path of connectome-harness, or write that in .github/workflows/leaderboard.yml. It cannot be installed by name."
            fi
            exit 1
          fi
          python -m venv "$RUNNER_TEMP/venv"
          echo "$RUNNER_TEMP/venv/bin" >> "$GITHUB_PATH"
          # The runner would obey a name that starts with two colons. as-text runs a command whose output it only logs.
          mkdir "$RUNNER_TEMP/tools"
          cat > "$RUNNER_TEMP/tools/as-text" <<'END'
          #!/usr/bin/env bash
          token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
          echo "::stop-commands::$token"
          "$@" 2>&1
          status=$?
          printf '\n::%s::\n' "$token"
          exit "$status"
          END
          chmod +x "$RUNNER_TEMP/tools/as-text"
          echo "$RUNNER_TEMP/tools" >> "$GITHUB_PATH"
          # Your own runner keeps this folder from run to run.
          results="$RUNNER_TOOL_CACHE/harness/$GITHUB_REPOSITORY"
          rm -rf "$results/leaderboard"
          echo "RESULTS=$results" >> "$GITHUB_ENV"

      - name: Restore the fits
        if: runner.environment == 'github-hosted'
        uses: actions/cache/restore@v5
        with:
          path: ${{ env.RESULTS }}/cache
          key: harness-fits-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: harness-fits-

      - name: Check out the base
        if: github.event_name == 'pull_request'
        run: git checkout --quiet --detach HEAD^1

      - name: Install the base
        if: github.event_name == 'pull_request'
        continue-on-error: true
        run: &install |
          # The harness, requirements.txt, and each plugin package in a top-level folder.
          wanted=("$HARNESS_SOURCE")
          if [[ -f requirements.txt ]]; then wanted+=(-r requirements.txt); fi
          for project in */pyproject.toml; do
            if grep -qs 'entry-points\.harness' "$project"; then wanted+=("./${project%/*}"); fi
          done
          as-text python -m pip install --quiet "${wanted[@]}"

      - name: Run the base's benchmarks
        if: github.event_name == 'pull_request'
        run: |
          # A pull request may be the one that repairs the base.
          as-text harness bench benchmarks.toml --out "$RESULTS" || true
          if [[ -d "$RESULTS/leaderboard" ]]; then mv "$RESULTS/leaderboard" "$RUNNER_TEMP/base"; fi
          # What the pull request deletes must survive neither in the environment, nor in the build/ that pip left.
          git clean --quiet --force -x -- ':(glob)**/build/lib*/**' ':(glob)**/build/bdist*/**' ':(glob)**/*.egg-info/**'
          python -m venv --clear "$RUNNER_TEMP/venv"
          git checkout --quiet --detach "$GITHUB_SHA"

      - name: Install
        run: *install

      - name: Run the benchmarks
        id: bench
        run: |
          # A failed model fails the job, and the leaderboard that shows it is still published.
          status=0
          as-text harness bench benchmarks.toml --out "$RESULTS" || status=$?
          if [[ -f "$RESULTS/leaderboard/leaderboard.md" ]]; then
            head -c 1000000 "$RESULTS/leaderboard/leaderboard.md" >> "$GITHUB_STEP_SUMMARY" # GitHub's limit is 1 MiB.
            printf 'written=true\nartifact=%s\n' "$ARTIFACT" >> "$GITHUB_OUTPUT"
          fi
          exit "$status"

      - name: Compare with the base
        if: ${{ !cancelled() && steps.bench.outputs.written && github.event_name == 'pull_request' }}
        run: |
          if [[ -d "$RUNNER_TEMP/base" ]]; then
            status=0
            harness diff "$RUNNER_TEMP/base" "$RESULTS/leaderboard" > "$RUNNER_TEMP/diff.md" 2> "$RUNNER_TEMP/diff.log" || status=$?
            cat "$RUNNER_TEMP/diff.md" >> "$GITHUB_STEP_SUMMARY"
            as-text cat "$RUNNER_TEMP/diff.md" "$RUNNER_TEMP/diff.log"
            exit "$status"
          else
            echo "::warning::The base gave no leaderboard, so nothing was compared."
          fi

      - name: Upload the leaderboard
        if: ${{ !cancelled() && steps.bench.outputs.written }}
        uses: actions/upload-pages-artifact@v5
        with:
          name: ${{ steps.bench.outputs.artifact }}
          path: ${{ env.RESULTS }}/leaderboard

      - name: Remove the fits that are no longer used
        if: github.event_name != 'pull_request'
        run: as-text harness clean benchmarks.toml --out "$RESULTS"

      - name: Save the fits
        # After a time-out too, so that the next run carries on.
        if: always() && env.RESULTS && runner.environment == 'github-hosted'
        uses: actions/cache/save@v5
        with:
          path: ${{ env.RESULTS }}/cache
          key: harness-fits-${{ github.run_id }}-${{ github.run_attempt }}

  publish:
    needs: bench
    if: >-
      !cancelled() && needs.bench.outputs.written &&
      github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v5
        with:
          # That of the attempt which ran the benchmarks, also where this job alone is run again.
          artifact_name: ${{ needs.bench.outputs.artifact }}
