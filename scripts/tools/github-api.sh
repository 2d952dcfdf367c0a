#!/usr/bin/env bash
# Installs GitHub's published descriptions of its APIs in $UNTILDONE_TEST_TOOLS/github-api, to hold the stand-in to.
set -euo pipefail

OPENAPI=24.0.0 GRAPHQL=16.0.0 ENTERPRISE=3.17
target="${UNTILDONE_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/untildone-test-tools}/github-api"

[ "$(cat "$target/installed" 2>/dev/null)" != "$OPENAPI $GRAPHQL $ENTERPRISE" ] || exit 0
if ! command -v npm >/dev/null; then
  echo "GitHub's API descriptions are not installed: that needs npm. The tests of GitHub will skip." >&2
  exit 0
fi

rm -rf "$target"
mkdir -p "$target"
cd "$target"
# Packed, not installed: of 430 MB, three files are needed.
npm pack --silent "@octokit/openapi@$OPENAPI" "@octokit/graphql-schema@$GRAPHQL" >/dev/null
tar -xzf octokit-openapi-*.tgz package/generated/api.github.com.json "package/generated/ghes-$ENTERPRISE.json"
tar -xzf octokit-graphql-schema-*.tgz package/schema.json
mv package/generated/api.github.com.json cloud.json
mv "package/generated/ghes-$ENTERPRISE.json" enterprise.json
mv package/schema.json graphql.json
rm -r package ./*.tgz
echo "$OPENAPI $GRAPHQL $ENTERPRISE" >installed
