#pragma once

#include <string>

#include "federation/api/delivery.h"

// What `kubefed status` prints.
namespace kubefed::cli {

// A row for each cluster, and then one for each copy that is not as it should be.
[[nodiscard]] std::string FleetView(const api::DeliveryReport& report);
// A row for each copy listed. `named` adds columns that name the object.
[[nodiscard]] std::string CopiesView(const api::DeliveryReport& report, bool named);
// In one line, for a report that is not done.
[[nodiscard]] std::string WhatIsOutstanding(const api::DeliveryReport& report);

}  // namespace kubefed::cli
