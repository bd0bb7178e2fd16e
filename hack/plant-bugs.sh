#!/usr/bin/env bash
# Usage: plant-bugs.sh [BUILD]
# Breaks the sync in one way after another, and fails unless the simulation catches each. BUILD is a folder
# that `make test` has configured. Each file is put back as it was.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${1:-build}
original=$(mktemp)
planted_in=
missed=0

restore() { [[ -z $planted_in ]] || cp "$original" "$planted_in"; }
trap 'restore; rm "$original"' EXIT

# plant WHAT FILE SED_EXPRESSION
plant() {
  local caught
  cp "$2" "$original"
  planted_in=$2
  sed -i "$3" "$2"
  ! cmp -s "$2" "$original" || { echo "$2 has changed: this bug no longer fits: $1" >&2 && exit 2; }
  cmake --build "$build" --target simulation_test >/dev/null || { echo "it does not build: $1" >&2 && exit 2; }
  caught=$(SEEDS=1000 "$build/bin/simulation_test" --gtest_filter='*Keeps*' --gtest_fail_fast | grep '^seed ' || true)
  restore
  planted_in=
  echo "$1: ${caught:-MISSED}"
  [[ -n $caught ]] || missed=1
}

plant "a first write is not create-only" sync/reconciler/update_copy.cpp 's/"", kCreateOnly/"", "0"/'
plant "an orphaned copy is deleted" sync/policy/decide.cpp 's/kOrphaned) return kRelease/kOrphaned) return kDelete/'
plant "a Namespace goes whatever it holds" sync/reconciler/remove_copy.cpp 's/kRelease || must_stay/kRelease/'
plant "a tombstone does not wait for a dead member" sync/controllers/tombstone_collector.cpp 's/ranges::all_of(syncers_, clean)/ranges::any_of(syncers_, clean)/'
plant "replicas go down before others are up" sync/policy/division.cpp 's/= target + held;/= target;/'
plant "a wave does not soak" sync/policy/waves.cpp 's/now + rollout.soak/now/'
plant "a backup's selectors delete" sync/reconciler/member_cache.cpp 's/= Presence::kUnconfirmed;/= Presence::kCurrent;/'
plant "an old hub goes on writing" sync/connection/fence.cpp 's/= std::max(highest_seen_, epoch_);/= 0;/'
plant "a waiting cluster is scaled down" sync/policy/division.cpp 's/if (runs == revision) parts.Take/if (runs == -revision) parts.Take/'
exit $missed
