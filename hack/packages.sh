#!/usr/bin/env bash
# Usage: packages.sh GROUP...
# Installs those Debian 12 packages of the groups that are missing.
set -euo pipefail

declare -A groups=(
  [build]="ninja-build ccache mold libboost1.81-dev libboost-json1.81-dev libboost-url1.81-dev
           libcli11-dev libcurl4-openssl-dev libfmt-dev libprotozero-dev libspdlog-dev libsqlite3-dev
           libmimalloc-dev libssl-dev libyaml-dev zlib1g-dev"
  [package]="dpkg-dev file"
  [clusters]="ca-certificates curl etcd-server openssl"
  [test]="binutils chromium chromium-driver dpkg-dev file git haproxy libgmock-dev libgtest-dev librapidcheck-dev python3"
  [fuzz]="clang-22 libclang-rt-22-dev"
  [lint]="clang-format-22 clang-tidy-22 git shellcheck"
)

wanted=()
for group in "$@"; do
  read -rd '' -a packages <<<"${groups[$group]}" || true
  wanted+=("${packages[@]}")
done

# Debian 12's own GCC and CMake are too old, so we look for these two and install neither.
require() {
  local name=$1 least=$2 found=$3
  [[ -n $found ]] && printf '%s\n' "$least" "$found" | sort --check=quiet --version-sort && return
  echo "kubefed needs $name $least or later, and found ${found:-none}. docs/install.md says where to get it." >&2
  exit 1
}
if [[ " $* " == *" build "* ]]; then
  require GCC 16 "$("${CXX:-c++}" -dumpfullversion 2>/dev/null)"
  require CMake 4.4 "$(cmake --version 2>/dev/null | sed -n 's/^cmake version //p')"
fi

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
