#pragma once

#include "sync/lane.h"

namespace kubefed::sync {

using Lanes = std::map<std::string, Lane, std::less<>>;

// Answers a request to api::kDeliveriesPath. Its parameters narrow what is asked about: `resource`,
// `namespace` and `name`, or a Helm `release` with its `namespace`.
[[nodiscard]] api::DeliveryReport ReportDeliveries(const Catalog& catalog, const Lanes& lanes, const api::StringMap& query,
                                                   const std::function<bool(const api::Key&)>& may_get);

}  // namespace kubefed::sync
