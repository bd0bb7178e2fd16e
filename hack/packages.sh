#!/usr/bin/env bash
# Usage: packages.sh GROUP...
# Installs those Debian 12 packages of the groups that are missing.
set -euo pipefail

declare -A groups=(
  [build]="g++ cmake ninja-build ccache mold libboost1.81-dev libboost-json1.81-dev libboost-url1.81-dev
           libcli11-dev libcurl4-openssl-dev libfmt-dev libprotozero-dev libspdlog-dev libsqlite3-dev
           libmimalloc-dev libssl-dev libyaml-dev"
  [package]="dpkg-dev file"
  [clusters]="ca-certificates curl etcd-server openssl"
  [test]="chromium chromium-driver dpkg-dev file git libgmock-dev libgtest-dev librapidcheck-dev python3"
  [fuzz]="clang-19 libclang-rt-19-dev"
  [lint]="clang-19 clang-format-19 clang-tidy-19 clang-tools-19 git libclang-19-dev llvm-19-dev shellcheck"
)

wanted=()
for group in "$@"; do
  read -rd '' -a packages <<<"${groups[$group]}" || true
  wanted+=("${packages[@]}")
done

if ! command -v apt-get >/dev/null; then
  echo "This is not Debian. Assuming that you have the equivalents of: ${wanted[*]}" >&2
  exit
fi

installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n')
missing=()
for package in "${wanted[@]}"; do
  grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}" >&2
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
((EUID == 0)) || apt=(sudo "${apt[@]}")
"${apt[@]}" update
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
