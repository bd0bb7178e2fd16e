#pragma once

#include "sync/lane.h"
#include "sync/sources.h"

namespace kubefed::sync {

// As Lane::StatusOf, but it also knows of an object's source.
[[nodiscard]] Problem StatusIn(const Lane& lane, const Sources& sources, const Entry& entry, bool explain);

// One copy, with its share and wave.
[[nodiscard]] api::CopyStatus Describe(const Entry& entry, const Lane& lane, Problem status);

// What the parameters below name, of all that the caller may get.
[[nodiscard]] std::vector<EntryPtr> AskedAbout(const Catalog& catalog, const api::StringMap& query,
                                               const std::function<bool(const api::Key&)>& may_get);

// Answers a request to api::kDeliveriesPath. Its parameters narrow what is asked about: `resource`,
// `namespace` and `name`, or a Helm `release` with its `namespace`.
base::Task<api::DeliveryReport> ReportDeliveries(const registry::Registry& registry, const Fleet& fleet,
                                                 const Lanes& lanes, const Sources& sources,
                                                 api::StringMap query,
                                                 std::function<bool(const api::Key&)> may_get);

}  // namespace kubefed::sync
