#!/usr/bin/env bash
# Usage: tools.sh install | path
# Provides the Kubernetes programs and the CoreDNS that the tests and the demo drive: those in
# KUBEBUILDER_ASSETS, then from conda-forge if micromamba or conda is here, or else from the projects' own
# releases.
# `path` prints the folders to put at the front of PATH.
set -euo pipefail

kubernetes_version=1.34.3
helm_version=4.2.0
coredns_version=1.8.4
kubernetes_releases=${KUBEFED_KUBERNETES_RELEASES:-https://dl.k8s.io/release}
helm_releases=${KUBEFED_HELM_RELEASES:-https://get.helm.sh}
coredns_releases=${KUBEFED_COREDNS_RELEASES:-https://github.com/coredns/coredns/releases/download}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/kubefed
downloads=$cache/kubernetes-$kubernetes_version-helm-$helm_version-coredns-$coredns_version
tools_path=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$cache/conda/bin:$downloads

# Saves address $1 as file $3, and fails unless it has the SHA-256 that is published at address $2.
fetch() {
  local curl=(curl --fail --silent --show-error --location --connect-timeout 30 --speed-time 60) want got
  echo "Downloading $1" >&2
  want=$("${curl[@]}" "$2")
  "${curl[@]}" --output "$3" "$1"
  got=$(sha256sum <"$3")
  if [[ ${got:0:64} != "${want:0:64}" ]]; then
    echo "$1 does not match its published checksum" >&2
    return 1
  fi
}

download() {
  local architecture address
  architecture=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  if [[ $1 == helm ]]; then
    address=$helm_releases/helm-v$helm_version-linux-$architecture.tar.gz
    fetch "$address" "$address.sha256sum" "$partial/archive"
    tar -xzOf "$partial/archive" "linux-$architecture/helm" >"$partial/helm"
  elif [[ $1 == coredns ]]; then
    address=$coredns_releases/v$coredns_version/coredns_${coredns_version}_linux_$architecture.tgz
    fetch "$address" "$address.sha256" "$partial/archive"
    tar -xzOf "$partial/archive" coredns >"$partial/coredns"
  else
    address=$kubernetes_releases/v$kubernetes_version/bin/linux/$architecture/$1
    fetch "$address" "$address.sha256" "$partial/$1"
  fi
  chmod +x "$partial/$1"
  mv "$partial/$1" "$downloads/"
}

install() {
  local missing=() tool conda
  for tool in kube-apiserver kube-controller-manager kubectl helm coredns; do
    PATH=$tools_path command -v $tool >/dev/null || missing+=("$tool")
  done
  ((${#missing[@]})) || return 0

  if conda=$(command -v micromamba || command -v conda); then
    echo "Installing ${missing[*]} from conda-forge" >&2
    rm -rf "$cache/conda"
    "$conda" create --yes --quiet --prefix "$cache/conda" --override-channels --channel conda-forge \
      "kubernetes-server=$kubernetes_version" "kubernetes-client=$kubernetes_version" \
      "kubernetes-helm=$helm_version" "coredns=$coredns_version"
    return
  fi
  mkdir -p "$downloads"
  partial=$(mktemp -d "$downloads/partial.XXXXXX")
  trap 'rm -rf "$partial"' EXIT
  for tool in "${missing[@]}"; do download "$tool"; done
}

case ${1:-} in
  install) install ;;
  path) echo "$tools_path" ;;
  *) echo "Usage: $0 install | path" >&2 && exit 2 ;;
esac
