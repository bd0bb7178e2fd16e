#include "sync/desired/impact.h"

#include "federation/api/schema/names.h"

namespace kubefed::sync {
namespace {

bool HaveSamePatches(const Policy& before, const api::Cluster& was, const Policy& after,
                     const api::Cluster& is) {
  if (&before == &after && &was == &is) return true;
  try {
    return PatchesFor(before.overrides, was) == PatchesFor(after.overrides, is);
  } catch (const std::invalid_argument&) {
    // An override names a label that the cluster lacks, before or after.
    return false;
  }
}

}  // namespace

Impact ImpactOf(const Policies& before, const api::Cluster& was, const Policies& after,
                const api::Cluster& is) {
  const Selection from = Place(before, was);
  const Selection to = Place(after, is);
  if (from == Selection::kSelected && to == Selection::kUnselected) return Impact::kRemoved;
  if (from != to) return Impact::kChanged;
  if (to != Selection::kSelected) return Impact::kNone;
  return before.Adoption() == after.Adoption() && HaveSamePatches(before.own, was, after.own, is)
             ? Impact::kNone
             : Impact::kChanged;
}

std::vector<DesiredObjectPtr> AffectedByEdit(const DesiredState& desired_state,
                                             const DesiredObjectPtr& container, const Policy* before,
                                             const Policy* after) {
  if (before && after && PlacesAlike(*before, *after) && before->adopt == after->adopt) return {};
  if (container->key.resource == api::kNamespaces) return desired_state.BoundBy(container);
  if (container->key.resource == api::kDefinitions) return desired_state.OfResource(container->key.name);
  return {};
}

}  // namespace kubefed::sync
