#!/usr/bin/env bash
# Usage: demo.sh start|stop FOLDER_OF_KUBEFED
# Three real clusters on loopback and a federation of them. All of it, the kubeconfig too, lives in .demo/.
set -euo pipefail

programs=$(realpath -m "${2:?Usage: demo.sh start|stop FOLDER_OF_KUBEFED}")
cd "$(dirname "$0")/.."
demo=$PWD/.demo
clusters=(oslo paris tokyo)
declare -A labels=([oslo]="region=eu,tier=prod" [paris]="region=eu,tier=staging" [tokyo]="region=asia,tier=prod")
tools=$programs:$(hack/tools.sh path)
export PATH=$tools:$PATH KUBECONFIG=$demo/kubeconfig KUBECACHEDIR=$demo/cache

say() { printf '\n== %s\n' "$*"; }

show() {
  printf '$ %s\n' "$*"
  "$@"
}

# Sets $port to the next one that nothing listens on.
port=$((10000 + RANDOM % 9000))
next_port() {
  while ((++port)) && (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do :; done
}

# Runs a program in the background, under name $1. Its arguments mention $demo, which is how `stop` tells it
# from a stranger that has been given its process id.
spawn() {
  setsid "${@:2}" </dev/null >"$demo/$1.log" 2>&1 &
  echo $! >"$demo/$1.pid"
  disown
}

is_ours() { grep -qaF "$demo/" "/proc/$1/cmdline" 2>/dev/null; }

stop_processes() {
  local file pid
  [[ ! -d $demo/hub ]] || kubefed stop --data-dir "$demo/hub" || true
  for file in "$demo"/*.pid; do
    [[ -f $file ]] || continue
    pid=$(<"$file")
    while is_ours "$pid" && kill -KILL "$pid"; do sleep 0.1; done
  done
}

stop() {
  stop_processes
  rm -rf "$demo"
}

start_etcd() {
  next_port
  etcd=http://127.0.0.1:$port
  next_port
  local peer=http://127.0.0.1:$port
  spawn etcd etcd --data-dir="$demo/etcd" --listen-client-urls="$etcd" --advertise-client-urls="$etcd" \
    --listen-peer-urls="$peer" --initial-advertise-peer-urls="$peer" --initial-cluster="default=$peer"
}

start_cluster() {
  local own=$demo/$1 token
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >"$own.tokens"
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -subj "/CN=$1" \
    -addext subjectAltName=IP:127.0.0.1 -keyout "$own.key" -out "$own.crt" 2>"$own.log"
  next_port
  spawn "$1" kube-apiserver --etcd-servers="$etcd" --etcd-prefix="/$1" --secure-port=$port \
    --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
    --tls-cert-file="$own.crt" --tls-private-key-file="$own.key" \
    --token-auth-file="$own.tokens" --authorization-mode=RBAC --service-cluster-ip-range=10.96.0.0/16 \
    --service-account-issuer=https://localhost --service-account-key-file="$own.crt" \
    --service-account-signing-key-file="$own.key"
  {
    kubectl config set-cluster "$1" --server="https://127.0.0.1:$port" --certificate-authority="$own.crt" --embed-certs
    kubectl config set-credentials "$1" --token="$token"
    kubectl config set-context "$1" --cluster="$1" --user="$1"
  } >/dev/null
}

# Waits for a cluster, and then starts the controllers that deletions and service accounts need.
finish_cluster() {
  local own=$demo/$1 deadline=$((SECONDS + 120))
  until kubectl --context "$1" --request-timeout=5s get --raw /readyz >/dev/null 2>&1; do
    if ((SECONDS >= deadline)) || ! is_ours "$(<"$own.pid")"; then
      echo "$1 did not become ready: $(tail -n 1 "$own.log")" >&2
      return 1
    fi
    sleep 0.5
  done
  kubectl --context "$1" config view --minify --raw >"$own.kubeconfig"
  spawn "$1-controllers" kube-controller-manager --kubeconfig="$own.kubeconfig" --leader-elect=false \
    --secure-port=0 --service-account-private-key-file="$own.key" --root-ca-file="$own.crt" \
    --controllers=namespace,garbagecollector,serviceaccount,serviceaccount-token
  echo "$1 is ready"
}

start() {
  local cluster object
  stop
  umask 077
  mkdir "$demo"
  trap 'stop_processes; echo "The demo failed. Its logs are in $demo" >&2' EXIT

  say "Starting three Kubernetes API servers"
  start_etcd
  for cluster in "${clusters[@]}"; do start_cluster "$cluster"; done
  for cluster in "${clusters[@]}"; do finish_cluster "$cluster"; done

  say "Making a federation of them"
  show kubefed init demo --data-dir "$demo/hub"
  for cluster in "${clusters[@]}"; do show kubefed join "$cluster" --labels "${labels[$cluster]}"; done

  say "Applying ordinary manifests to the hub"
  show kubectl apply -f docs/examples/demo/shop.yaml
  show kubefed status --wait

  say "Where each object landed, and why"
  for object in secret/eu-payments ingress/storefront; do show kubefed status -n shop $object; done
  for cluster in "${clusters[@]}"; do
    show kubectl --context "$cluster" get -n shop configmaps,secrets,ingresses -o name
  done

  printf 'export KUBECONFIG=%q KUBECACHEDIR=%q PATH=%q:%s\n' "$KUBECONFIG" "$KUBECACHEDIR" "$tools" "\"\$PATH\"" >"$demo/env"
  trap - EXIT
  say "It is all still running. Try:"
  cat <<'END'
  source .demo/env
  kubectl get clusters --show-labels
  kubectl --context tokyo get -n shop configmap settings -o yaml   # with its own region
  kubefed plan relabel paris tier=prod                             # what the next line would do
  kubectl label cluster paris tier=prod --overwrite                # paris gets the Ingress
  kubectl --context oslo delete -n shop secret eu-payments         # and it comes back
  kubefed status
  kubefed dashboard

Stop and remove it with: make demo-stop
END
}

case $1 in
  start) start ;;
  stop) stop ;;
  *) echo "Usage: $0 start|stop FOLDER_OF_KUBEFED" >&2 && exit 2 ;;
esac
